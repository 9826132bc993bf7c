#pragma once

#include <map>
#include <set>
#include <string>

#include "lib/plan/blame.h"

// Made-up pair measurements of a fleet with known faults.

namespace shakedown {

struct FleetRecipe {
  int hosts = 32;
  int rounds = 6;
  int per_leaf = 8;
  double noise = 0.03;
  int slow_hosts = 0;
  /// Each is the share of the speed that is lost. The slow leaf is one, and so is the leaf with slow uplinks.
  double host_loss = 0;
  double leaf_loss = 0;
  double uplink_loss = 0;
  double spine_loss = 0;
  /// The share of results that a passing disturbance slows, by 10% to 60%.
  double strays = 0;
  /// The deviation between healthy hosts.
  double variety = 0;
  /// Losses multiply. Otherwise the worst sets the speed.
  bool compound = false;
  /// All rounds but the first pair hosts at random. Otherwise half are under the leaves, as the search has
  /// them.
  bool at_random = false;
  /// The share of the rounds in which a slow host is slow.
  double slow_rounds = 1;
  /// The share of the pairs across the spine that lose 25% to 50%.
  double collisions = 0;
  /// The share of the hosts that the topology has under a wrong leaf.
  double misplaced = 0;
  /// The noise has Student's distribution, with three degrees of freedom.
  bool heavy_tails = false;
};

struct PairFleet {
  std::vector<PairResult> results;
  LeafMap layout;
  std::set<int> slow_hosts;
  /// In how many rounds each was slow.
  std::map<int, int> times_slow;
  /// The one with the loss in the recipe, if there is such a loss.
  int bad_leaf = -1;
};

PairFleet make_fleet(const FleetRecipe& recipe, unsigned seed);

/// As a user would hand them in. Hosts are n0 and so on, and leaves leaf0.
std::string table_of(const PairFleet& fleet);
std::string slurm_tree_of(const PairFleet& fleet);

}  // namespace shakedown
