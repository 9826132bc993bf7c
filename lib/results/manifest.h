#pragma once

#include <string>

#include "lib/cluster/cluster.h"
#include "lib/model/metric.h"
#include "lib/plan/plan.h"

namespace shakedown {

inline constexpr int format_version = 1;

/// What a results file says about its run, written once before measuring.
struct Manifest {
  std::string program;
  std::string version;
  std::string command;
  double started_unix_time = 0;
  /// The NCCL variables of the launch, which every worker received.
  Environment environment;
  /// The profile named at launch, as self-contained YAML; empty if none was.
  std::string profile;
  Cluster cluster;
  Plan plan;
  /// Those of its checks that are not built in.
  Tests metrics;
  /// The text of each file that --topology named.
  Strings topology;
};

SHAKEDOWN_DECLARE_JSON(Manifest);

/// Throws unless every index in the manifest points at something.
void validate(const Manifest& manifest);

/// The ranks that run a case on `hosts`, in the order of their communicator.
std::vector<int> ranks_of(const Cluster& cluster, const HostGroup& hosts, const std::vector<int>& slots);
/// Those of one of a round's groups.
std::vector<int> ranks_of(const Cluster& cluster, const Tiling& tiling, const Round& round,
                          std::size_t group);

}  // namespace shakedown
