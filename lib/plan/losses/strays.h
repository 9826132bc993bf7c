#pragma once

#include <optional>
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

/// The spine, if it slows some of the pairs that cross it and leaves the others at full speed. Their
/// `results` are then given the values of crossings that were not slowed.
std::optional<FabricBlame> take_collisions(std::vector<PairResult>& results, const LeafMap& layout);

/// On such a spine, a host that was slow only across it may have collided every time. It is to be tested
/// again, and not repaired.
void doubt_hosts_that_only_crossed(const std::vector<PairResult>& results, const LeafMap& layout,
                                   Blame& blame);

/// A layout can be out of date. Suspect hosts that were fast with each other, or with a slow leaf's hosts,
/// are behind one part wherever it has them.
void correct_layout(const std::vector<PairResult>& results, double deviation, const LeafMap& layout,
                    Blame& blame);

}  // namespace shakedown
