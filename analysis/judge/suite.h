#pragma once

#include "analysis/report.h"

namespace shakedown {

/// Marks the skips of node_check that nothing requires, and gives each node a status for each item.
void judge_suites(Report& report);

}  // namespace shakedown
