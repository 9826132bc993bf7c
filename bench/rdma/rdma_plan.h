#pragma once

#include "bench/rdma/rdma_sweep.h"
#include "lib/results/manifest.h"

namespace shakedown {

/// Throws, saying what to do, if there is no port to test.
Plan plan_rdma(const RdmaSweep& sweep, const Cluster& cluster);

/// Which ports and GPUs of one host a case's rails stand for.
struct OwnPorts {
  std::string host;
  std::map<int, std::string> ports;
  /// The UUID of the GPU nearest to each, for GPU memory.
  std::map<int, std::string> gpus;
};
SHAKEDOWN_DECLARE_JSON(OwnPorts);

OwnPorts own_ports(const Manifest& manifest, const Case& planned, int rank);

}  // namespace shakedown
