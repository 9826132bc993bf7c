#pragma once

#include <infiniband/verbs.h>

#include <array>

#include "lib/core/error.h"
#include "lib/core/json.h"
#include "lib/core/owner.h"

namespace shakedown {

/// Keeps a test from running without saying anything about the hardware: a limit, a setting or a permission.
class UnsupportedSetup : public Error {
 public:
  using Error::Error;
};

/// The adapter has another transport than reliable connections, as EFA has.
class NoReliableConnections : public UnsupportedSetup {
 public:
  using UnsupportedSetup::UnsupportedSetup;
};

/// Throws for a failed call that pins memory. Too low a limit is explained, and is Unable.
[[noreturn]] void throw_pinning_error(std::string_view call, int code);

/// What a peer needs to address a port.
struct PortAddress {
  std::uint16_t lid = 0;
  std::array<std::uint8_t, 16> gid{};
  int mtu_bytes = 0;
  int max_reads = 0;
};
SHAKEDOWN_DECLARE_JSON(PortAddress);

/// One active port of an open device.
class Adapter {
 public:
  /// `port_name` is like "mlx5_0" or "mlx5_0:2". A negative `gid_index` takes the one that NCCL would
  /// with the settings `nccl`, where the link needs one.
  Adapter(const std::string& port_name, int gid_index, const Environment& nccl);

  [[nodiscard]] ibv_context* context() const { return context_.get(); }
  [[nodiscard]] ibv_pd* domain() const { return domain_.get(); }
  [[nodiscard]] std::uint8_t port_number() const { return number_; }
  [[nodiscard]] const ibv_device_attr& limits() const { return limits_; }
  [[nodiscard]] std::uint64_t max_message_bytes() const { return port_.max_msg_sz; }
  /// Negative where packets are addressed by LID.
  [[nodiscard]] int gid_index() const { return gid_index_; }
  [[nodiscard]] PortAddress address() const;
  /// Two limited members of a partition cannot talk to each other. 0 if the port is a full member of none.
  [[nodiscard]] int first_full_partition() const;

 private:
  void open(const std::string& device);
  [[nodiscard]] int nccl_gid(const Environment& nccl) const;
  void require_reliable_connections() const;

  Owner<ibv_context*, ibv_close_device> context_;
  Owner<ibv_pd*, ibv_dealloc_pd> domain_;
  std::uint8_t number_ = 1;
  ibv_device_attr limits_{};
  ibv_port_attr port_{};
  int gid_index_;
  ibv_gid gid_{};
};

/// The CPUs near a port's device, as a list such as "0-47"; empty if unknown.
std::string cpus_near_port(const std::string& port_name);

}  // namespace shakedown
