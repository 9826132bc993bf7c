#pragma once

#include "analysis/report.h"

namespace shakedown {

/// Marks the skips of node_check that nothing requires, gives each node a status for each item, and notes the
/// required items that are absent. With `complete`, they are required even if node_check never ran.
void judge_suites(Report& report, bool complete);

}  // namespace shakedown
