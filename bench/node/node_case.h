#pragma once

#include "lib/cluster/probe/sensors.h"
#include "lib/core/json.h"
#include "lib/core/units.h"
#include "lib/runner/worker/recorder.h"

namespace shakedown {

/// The parameters of node_check's own cases, as stored in the plan.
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

/// A time series has at most this many points, so that a thousand hosts' fit in one file.
inline constexpr int max_stress_ticks = 120;

/// What one rank's part of an item works with.
struct ItemJob {
  const Job& job;
  JobContext& context;
  Recorder& recorder;
  NodeCase settings;
  /// Null if there is no NVML, and then `no_sensors` says why.
  Sensors* sensors = nullptr;
  std::string no_sensors;

  [[nodiscard]] double read(Gauge gauge) const { return sensors != nullptr ? sensors->read(gauge) : unknown; }
};

/// Runs the cases that put a load on the GPU, by the job's test: "pcie", "memory", "transfers", "peers",
/// "compute" and "stress".
using GpuLoad = std::function<void(const ItemJob&)>;

}  // namespace shakedown
