#pragma once

#include <vector>

#include "lib/plan/blame.h"

// What no steady loss explains: hosts that fail now and then, single pairs, and a layout that was not given.

namespace shakedown {

/// The chance of at least `hits` in `trials`.
double binomial_tail(std::size_t hits, std::size_t trials, double chance);

/// Adds the hosts with more results below `blame.peers.cut` than chance allows, and the pairs that are left.
void blame_strays(const std::vector<PairResult>& results, Blame& blame);

/// Sets `blame.islands`, if a clear gap parts the fast results from the slow ones that join them.
void find_islands(const std::vector<PairResult>& results, Blame& blame);

/// Moves to `blame.groups` those of its hosts that were fast with each other. `deviation` is the results'
/// own.
void find_groups(const std::vector<PairResult>& results, double deviation, Blame& blame);

}  // namespace shakedown
