#pragma once

#include "lib/model/profile/profile.h"
#include "lib/results/manifest.h"

// What any program's plan can be asked for, once the program has made it.

namespace shakedown {

/// Repeats the rounds of each case whose limit is for the mean of several runs.
void plan_repeated_runs(Manifest& manifest, const Profile& profile);

/// Keeps only the cases that groups of these sizes can run, and gives them these rounds.
void keep_to_rounds(Manifest& manifest, const std::vector<std::vector<Strings>>& rounds);

}  // namespace shakedown
