#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// Sets each GPU's hashes from the item `corruption` beside those of all like GPUs, in any of the runs, and
/// gives its `corruption_vote` the outcome. It may be called again when there are more runs.
void vote_on_hashes(std::vector<Run>& runs);

}  // namespace shakedown
