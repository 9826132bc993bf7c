#pragma once

#include "bench/collectives/measure.h"
#include "lib/cluster/cluster.h"

// A rough model of how long things take. It sets the default deadlines and the first guess at the time
// remaining, and never enters a result.

namespace shakedown {

double estimate_case_s(const std::string& test, const Shape& shape, const MeasureSettings& settings,
                       const Cluster& cluster, bool on_host);

double estimate_communicator_s(const Shape& shape, const Cluster& cluster);

}  // namespace shakedown
