#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/core/files/file.h"
#include "lib/core/json.h"

namespace shakedown {

struct Packet {
  /// A supervisor sends the first two, and a worker the others.
  enum class Type { job, shared, samples, share, ready, store, error, done };

  Type type = Type::done;
  Json body;
};

/// One end of a socket pair that carries whole messages. Workers use the blocking calls. Supervisors use
/// `post` and `poll`, which never wait, so a stopped worker cannot stop its supervisor.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Descriptor, Descriptor> socket_pair();

  void send(Packet::Type type, const Json& body = {});
  /// Nothing once the other end has closed.
  std::optional<Packet> receive();

  void post(Packet::Type type, const Json& body);
  std::optional<Packet> poll();

  /// Returns when something arrives or the time is up.
  void wait(double seconds) const;
  /// The other end's `receive` returns nothing from now on.
  void finish_sending();

 private:
  void flush(int flags);
  bool read_some(int flags);
  std::optional<Packet> take_message();

  Descriptor socket_;
  std::vector<std::uint8_t> outbox_;
  std::vector<std::uint8_t> inbox_;
  bool closed_ = false;
};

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
