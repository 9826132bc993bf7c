#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "lib/core/file.h"

namespace shakedown {

/// Where a worker stands, in memory that it shares with its supervisor. Updating it takes no system call, so
/// it can sit inside a timed loop, and it can still be read when the worker is stuck or dead.
class Progress {
 public:
  /// A new page, or the one that `memory` refers to.
  Progress();
  explicit Progress(Descriptor memory);

  [[nodiscard]] int descriptor() const { return memory_.get(); }

  /// Only one process writes at a time: the supervisor between jobs, the worker during one.
  void reset(std::string_view step);
  void begin_step(std::string_view name);
  void advance() { page_->count.store(count() + 1, std::memory_order_relaxed); }

  [[nodiscard]] std::uint64_t count() const { return page_->count.load(std::memory_order_relaxed); }
  [[nodiscard]] std::string step() const;

 private:
  struct Page {
    std::atomic<std::uint64_t> count;
    std::array<std::atomic<char>, 120> step;
  };
  static void unmap(Page* page);

  Descriptor memory_;
  std::unique_ptr<Page, void (*)(Page*)> page_{nullptr, unmap};
};

}  // namespace shakedown
