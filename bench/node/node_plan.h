#pragma once

#include "bench/node/node_case.h"
#include "lib/cluster/cluster.h"
#include "lib/core/options.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// What the user asked of node_check.
struct NodeSweep {
  Strings only;
  Strings skip;
  NodeCase settings;
  double training_s = 10;
  double rdma_s = 1;
  std::uint64_t nccl_factor = 2;

  /// Bound to this object.
  Options options();
};

/// Every host runs each case at the same time as the others, and by itself.
Plan plan_node_check(const NodeSweep& sweep, const Cluster& cluster);

}  // namespace shakedown
