#pragma once

#include "lib/model/metric.h"

// What storage_check and soak_check declare. It is here so that a profile can be checked, and planned,
// without them.

namespace shakedown {

/// Of each host alone, or of all together.
std::vector<Metric> storage_metrics(bool together);
std::vector<Metric> soak_metrics();

/// All of those, each with its program.
const Tests& tests_of_our_programs();

}  // namespace shakedown
