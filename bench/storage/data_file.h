#pragma once

#include <liburing.h>

#include <functional>

#include "lib/core/clock.h"
#include "lib/core/files/file.h"
#include "lib/core/message.h"
#include "lib/core/units.h"

namespace shakedown {

inline constexpr std::uint64_t page_bytes = 4 * kib;

/// What reading found.
struct Damage {
  std::uint64_t pages = 0;
  std::uint64_t first_offset = 0;
};

/// When a rank must stop, so as to say how slow the storage was and to remove its files before it is killed.
class TimeLimit {
 public:
  explicit TimeLimit(double timeout_s) : timeout_s_(timeout_s) {}

  [[nodiscard]] bool is_near() const { return clock_.seconds() > 0.8 * timeout_s_; }
  /// `pace` is how far the work in hand has come.
  [[noreturn]] void give_up(const Message& pace) const;

 private:
  double timeout_s_;
  Stopwatch clock_;
};

/// A file of test data, moved with many requests in flight. Its pages are noise that repeats after one buffer
/// for each request, and each begins with a word that no other page has, which defeats deduplication.
class DataFile : Pinned {
 public:
  /// With `plain` it goes through the page cache, one request at a time. Where io_uring is refused, threads
  /// keep as many requests in flight.
  DataFile(Path path, std::uint64_t bytes, std::uint64_t seed, bool plain, const TimeLimit& limit);
  ~DataFile();

  /// "direct I/O, io_uring". It is settled by the first call of those below.
  [[nodiscard]] std::string method() const;

  /// Creates it, and returns once it is on the disk.
  void write();
  /// These two check only each page's first word.
  void read(std::uint64_t block_bytes);
  /// Returns how many pages it read.
  std::uint64_t read_at_random(double seconds);
  /// Reads it again, and checks every byte.
  void verify();

  [[nodiscard]] const Damage& damage() const { return damage_; }

  static constexpr std::uint64_t largest_block = mib;

 private:
  static constexpr unsigned depth = 32;
  struct Request {
    std::uint64_t offset = 0;
    /// 0 for none.
    std::uint64_t bytes = 0;
  };
  using Next = std::function<Request(unsigned slot)>;
  using Done = std::function<void(unsigned slot, const Request&)>;

  [[nodiscard]] File open(int flags);
  [[nodiscard]] Next in_order(std::uint64_t block_bytes) const;
  void transfer(const File& file, bool writes, const Next& next, const Done& done);
  void transfer_by_ring(const File& file, bool writes, const Next& next, const Done& done);
  void transfer_by_threads(const File& file, bool writes, const Next& next, const Done& done);
  void finish(const File& file, bool writes, unsigned slot, const Request& request, std::int64_t moved);
  void check(unsigned slot, const Request& request, bool every_word);
  [[nodiscard]] std::uint64_t* buffer(unsigned slot) const;
  [[nodiscard]] std::uint64_t word_at(std::uint64_t offset) const;

  Path path_;
  std::uint64_t bytes_;
  std::uint64_t seed_;
  const TimeLimit& limit_;
  bool plain_;
  bool direct_;
  io_uring ring_{};
  bool has_ring_;
  Owner<void*, std::free> buffers_;
  Damage damage_;
};

}  // namespace shakedown
