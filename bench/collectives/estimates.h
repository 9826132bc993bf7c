#pragma once

#include "bench/collectives/backend.h"
#include "lib/cluster/cluster.h"

// A rough model of how long things take, and of how much fits. The times set the default deadlines and the
// first guess at the time remaining, and never enter a result.

namespace shakedown {

double estimate_case_s(const CollectiveTraits& traits, const Shape& shape, const MeasureSettings& settings,
                       const Cluster& cluster, const std::vector<Port>& rails, bool on_host);
double estimate_communicator_s(const Shape& shape, const Cluster& cluster);

/// The largest buffer of which two fit beside NCCL's own memory. It depends on the GPUs' sizes and not on
/// what is free, so the plan is the same each time, and a GPU in use gives an error, not less testing.
std::uint64_t memory_limit(const Cluster& cluster);

}  // namespace shakedown
