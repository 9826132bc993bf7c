#pragma once

#include "lib/inventory/cluster.h"
#include "lib/plan/plan.h"
#include "lib/train/train_sweep.h"

namespace shakedown {

/// Expands a sweep for a cluster. With no GPU, and in a rehearsal, the defaults are smaller.
Plan plan_training(const TrainSweep& sweep, const Cluster& cluster);

}  // namespace shakedown
