#pragma once

#include "lib/model/metric.h"

namespace shakedown {

/// Those of the items host and optics. They are among the built-in tests.
std::vector<Metric> host_metrics();

}  // namespace shakedown
