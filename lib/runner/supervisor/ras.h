#pragma once

#include <cstdint>
#include <string>

#include "lib/core/file.h"

namespace shakedown {

/// A loopback port for one worker's NCCL RAS service. NCCL's default port is shared by every job on the host,
/// so a query there could reach someone else's. This one stays bound, and so out of other hands, for as long
/// as the object lives.
class RasPort {
 public:
  RasPort();

  /// For NCCL_RAS_ADDR.
  [[nodiscard]] std::string address() const;

  /// What RAS says about every rank, or as much as arrives in time. Throws if nothing listens, as when the
  /// worker has not yet made a communicator.
  [[nodiscard]] std::string ask_status(double within_s) const;

 private:
  Descriptor holder_;
  std::uint16_t number_ = 0;
};

}  // namespace shakedown
