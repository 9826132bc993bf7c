#pragma once

#include "bench/training/train_sweep.h"
#include "lib/cluster/cluster.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// Expands a sweep for a cluster. With no GPU, and in a rehearsal, the defaults are smaller.
Plan plan_training(const TrainSweep& sweep, const Cluster& cluster);

}  // namespace shakedown
