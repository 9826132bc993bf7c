#pragma once

#include "lib/device/devices.h"

namespace shakedown {

/// One end's buffers: for each queue pair a ring of slots to send from, and one to receive into. Message n
/// uses slot n modulo their number, and every slot holds different data.
class Payload {
 public:
  enum class Area { source, destination };

  /// With no `make_gpu_memory` it is host memory, first touched by the calling thread.
  Payload(std::uint64_t message_bytes, int queue_pairs, int depth,
          const std::function<std::unique_ptr<LinkMemory>(std::uint64_t)>& make_gpu_memory);

  [[nodiscard]] LinkMemory& memory() const { return *memory_; }
  [[nodiscard]] std::uint64_t total_bytes() const { return 2 * area_bytes_; }
  [[nodiscard]] std::uint64_t message_bytes() const { return message_bytes_; }
  /// The same at both ends of a connection.
  [[nodiscard]] std::uint64_t offset(Area area, std::size_t queue_pair, std::uint64_t message) const {
    return (area == Area::source ? 0 : area_bytes_) +
           (queue_pair * slots_ + (message & (slots_ - 1))) * stride_;
  }

  /// Fills the sources, and poisons the destinations with the opposite of what should arrive.
  void prepare(std::uint64_t own_seed, std::uint64_t peer_seed);
  /// The destinations' bytes that are not the peer's. The last `flag_bytes` of each message are not data.
  [[nodiscard]] std::uint64_t count_wrong(std::uint64_t peer_seed, std::uint64_t flag_bytes) const;

 private:
  std::uint64_t message_bytes_;
  std::uint64_t stride_;
  /// A power of two, and no more than the depth: so the first round of posts uses every slot.
  std::uint64_t slots_;
  std::uint64_t area_bytes_;
  std::uint64_t used_bytes_;
  std::unique_ptr<LinkMemory> memory_;
};

}  // namespace shakedown
