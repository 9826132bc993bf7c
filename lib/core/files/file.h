#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lib/core/owner.h"

namespace shakedown {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// An open file whose errors name it.
class File {
 public:
  File(Path path, int open_flags);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  /// Reads until `buffer` is full or the file ends, and returns the count.
  [[nodiscard]] std::size_t read(std::span<char> buffer) const;
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void sync() const;

 private:
  Path path_;
  Descriptor descriptor_;
};

/// The trimmed content of a small system file; nothing if it is absent or unreadable.
std::optional<std::string> read_system_file(const Path& path);

/// Replaces a regular file in one step, so that a failed write leaves the old content.
void write_file(const Path& path, std::string_view content);

/// Writes and flushes one line, made printable.
void print_line(std::string_view line);
void print_problem(std::string_view program, std::string_view message);

}  // namespace shakedown
