#pragma once

#include <vector>

#include "lib/cluster/cluster.h"

namespace shakedown {

/// All GPU indices, ordered so that every prefix sits near as many distinct rails as it can. With fewer rails
/// than GPUs, "the first G" may share a rail and so measure half of what G GPUs can do.
std::vector<int> order_by_rails(const std::vector<Gpu>& gpus);

/// How many distinct rails are nearest to the `chosen` GPUs, at most one for each.
int distinct_rails(const std::vector<Gpu>& gpus, const std::vector<int>& chosen);

}  // namespace shakedown
