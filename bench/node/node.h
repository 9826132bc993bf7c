#pragma once

#include "lib/device/devices.h"
#include "lib/runner/check.h"

namespace shakedown {

/// The settings that the plan stores with every one of node_check's own cases.
struct NodeCase {
  double stress_s = 1800;
  /// For each type's sustained rate.
  double gemm_s = 3;
  int gemm_size = 8192;
  /// Of the GPU's free memory.
  double pattern_share = 0.95;
  int dcgm_level = 3;
  double dcgm_timeout_s = 3600;
};
SHAKEDOWN_DECLARE_JSON(NodeCase);

struct NodeSweep : NodeCase {
  double training_s = 10;
  double rdma_s = 1;
  std::uint64_t nccl_factor = 2;
};

/// Each file in checks/ has one of these, which adds its item to node_check.
struct Registration {
  /// Items run in the order of their `place`, and what takes longest comes last. The sweep outlives the
  /// check, and has its final values when that is planned.
  Registration(int place, Check (*make)(const NodeSweep&)) noexcept;
};

Devices real_devices();
Program node_program(Devices devices = real_devices());

/// The Xids in a kernel log for the GPU at `pci_bus_id`, each once, less those that a program's bug causes.
Strings hardware_xids(std::string_view kernel_log, const std::string& pci_bus_id);

}  // namespace shakedown
