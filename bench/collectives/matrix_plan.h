#pragma once

#include "bench/collectives/sweep.h"
#include "lib/cluster/cluster.h"

namespace shakedown {

/// Expands a sweep for a cluster. The largest shape of each variant comes first: it matters most if time runs
/// out, and it starts every worker at once.
Plan plan_matrix(const Sweep& sweep, const Cluster& cluster);

}  // namespace shakedown
