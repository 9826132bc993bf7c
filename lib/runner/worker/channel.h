#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "lib/core/file.h"
#include "lib/core/json.h"

namespace shakedown {

/// One end of a socket pair that carries whole messages. Workers use the blocking calls. Supervisors use
/// `post` and `poll`, which never wait, so a stopped worker cannot stop its supervisor.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Descriptor, Descriptor> socket_pair();

  void send(const Json& message);
  /// Nothing once the other end has closed.
  std::optional<Json> receive();

  void post(const Json& message);
  std::optional<Json> poll();

  /// Returns when something arrives or the time is up.
  void wait(double seconds) const;
  /// The other end's `receive` returns nothing from now on.
  void finish_sending();

 private:
  void flush(int flags);
  bool read_some(int flags);
  std::optional<Json> take_message();

  Descriptor socket_;
  std::vector<std::uint8_t> outbox_;
  std::vector<std::uint8_t> inbox_;
  bool closed_ = false;
};

}  // namespace shakedown
