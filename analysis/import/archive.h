#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/core/files/file.h"

struct archive;

namespace shakedown {

/// How many bytes of a file's start `is_packed` needs.
inline constexpr std::size_t sniffed_bytes = 512;

/// Whether it is tar or zip, or compressed with gzip, xz, bzip2 or zstd.
bool is_packed(std::string_view start);

/// Fills a buffer with the next bytes of a file, and returns how many there were.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// Throws unless every checksum of a gzip file holds and nothing follows it. libarchive checks neither.
void verify_gzip(const ByteSource& source);

/// Reads the members of a packed file in turn, unpacking nothing to disk. Throws where it is damaged.
class Archive {
 public:
  struct Member {
    /// Empty for the content of a single compressed file.
    std::string name;
    /// Not a link, a pipe or a device.
    bool regular = true;
    /// Where a symbolic link leads, by the archive's own names.
    std::optional<Path> link;
    /// Where the archive says.
    std::optional<std::uint64_t> bytes;
  };

  explicit Archive(const Path& path);
  /// `bytes` must outlive it.
  explicit Archive(std::string_view bytes);

  /// Steps over folders. Nothing after the last, once it has seen that the file ends there.
  std::optional<Member> next();
  /// Reads the current member until `buffer` is full or the member ends, and returns the count.
  std::size_t read(std::span<char> buffer);

 private:
  Archive();
  void check(long status) const;
  void check_end() const;
  void check_end_of_zip() const;
  /// Of the file as it is packed.
  [[nodiscard]] std::string bytes_at(std::uint64_t offset, std::uint64_t count) const;

  std::unique_ptr<archive, int (*)(archive*)> handle_;
  /// The one that it was opened with.
  Path path_;
  std::string_view bytes_;
  std::uint64_t size_ = 0;
};

}  // namespace shakedown
