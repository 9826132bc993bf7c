#include <algorithm>

#include "lib/plan/leaf_rounds.h"
#include "lib/plan/pair_search.h"
#include "test/pair_fleet/pair_fleet.h"
#include "test/support/catch.h"

namespace shakedown {
namespace {

std::set<int> named_hosts(const Blame& blame) {
  std::set<int> hosts;
  for (const HostBlame& host : blame.hosts) hosts.insert(host.host);
  return hosts;
}

TEST_CASE("slow hosts are found with the size of their loss, whether or not losses multiply") {
  for (const bool compound : {false, true}) {
    const PairFleet fleet =
        make_fleet({.hosts = 64, .rounds = 10, .slow_hosts = 19, .host_loss = 0.2, .compound = compound}, 1);
    const Blame blame = assign_blame(fleet.results, fleet.layout);
    CHECK(named_hosts(blame) == fleet.slow_hosts);
    CHECK(blame.fabric.empty());
    for (const HostBlame& host : blame.hosts) CHECK(std::abs(host.loss.share - 0.2) < 2 * host.loss.error);
  }
}

TEST_CASE("disturbed results blame no part") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const PairFleet fleet = make_fleet({.strays = 0.03, .variety = 0.01}, seed);
    const Blame blame = assign_blame(fleet.results, fleet.layout);
    CHECK(blame.hosts.size() + blame.fabric.size() == 0);
  }
}

TEST_CASE("a leaf is told from its uplinks, and from a slow host beside it") {
  for (const bool uplinks : {false, true}) {
    const PairFleet fleet = make_fleet({.rounds = 10,
                                        .slow_hosts = 1,
                                        .host_loss = 0.5,
                                        .leaf_loss = uplinks ? 0 : 0.2,
                                        .uplink_loss = uplinks ? 0.2 : 0},
                                       2);
    const Blame blame = assign_blame(fleet.results, fleet.layout);
    REQUIRE(blame.fabric.size() == 1);
    CHECK(blame.fabric[0].kind == (uplinks ? PartKind::uplinks : PartKind::leaf));
    CHECK(blame.fabric[0].index == fleet.bad_leaf);
    CHECK(named_hosts(blame) == fleet.slow_hosts);
  }
}

TEST_CASE("a pod is one part, and not each of its leaves") {
  PairFleet fleet = make_fleet({.hosts = 96, .rounds = 8, .at_random = true}, 3);
  for (int leaf = 0; leaf < 12; ++leaf) fleet.layout.pods.push_back(leaf / 4);
  for (PairResult& pair : fleet.results) pair.value *= (pair.first < 32) != (pair.second < 32) ? 0.7 : 1;
  const Blame blame = assign_blame(fleet.results, fleet.layout);
  REQUIRE(blame.fabric.size() == 1);
  CHECK(blame.fabric[0].kind == PartKind::pod);
  CHECK(blame.hosts.empty());
}

TEST_CASE("with no layout, hosts that are slow only with outsiders are a group") {
  const PairFleet fleet = make_fleet({.hosts = 64, .uplink_loss = 0.3, .at_random = true}, 4);
  const Blame blame = assign_blame(fleet.results);
  CHECK(blame.hosts.empty());
  REQUIRE(blame.groups.size() == 1);
  CHECK(blame.groups[0].hosts.size() == 8);
  for (const int host : blame.groups[0].hosts) CHECK(host / 8 == fleet.bad_leaf);
}

TEST_CASE("rounds by leaf give every host a pair, and cross the spine wherever they can") {
  for (const std::vector<int>& sizes :
       {std::vector{2, 2}, {3, 3, 3}, {8, 8, 8, 5}, {1, 4, 4}, {7, 2}, {16, 16}}) {
    LeafMap layout;
    for (std::size_t leaf = 0; leaf < sizes.size(); ++leaf) {
      layout.leaves.insert(layout.leaves.end(), static_cast<std::size_t>(sizes[leaf]),
                           static_cast<int>(leaf));
    }
    const auto hosts = std::ssize(layout.leaves);
    CAPTURE(sizes);
    CHECK(opening_rounds(static_cast<int>(hosts), layout).size() + retest_rounds(layout) + 1 == 12);
    const std::vector<Round> rounds = pairs_by_leaf(layout, 1);
    const auto is_within = [&](const HostGroup& pair) { return layout.share_a_leaf(pair[0], pair[1]); };
    CHECK(std::ranges::all_of(rounds[0], is_within));
    const std::ptrdiff_t outside_the_largest = hosts - *std::ranges::max_element(sizes);
    CHECK(std::ssize(rounds[1]) - std::ranges::count_if(rounds[1], is_within) ==
          std::min(hosts / 2, outside_the_largest));
    std::set<int> covered;
    for (const Round& round : rounds) {
      std::set<int> busy;
      for (const HostGroup& pair : round) busy.insert(pair.begin(), pair.end());
      CHECK(busy.size() == 2 * round.size());
      covered.merge(busy);
    }
    CHECK(std::ssize(covered) == hosts);
  }
}

TEST_CASE("retests go to a host in doubt, under its own leaf, and end when it is settled") {
  const PairFleet fleet =
      make_fleet({.rounds = 4, .noise = 0.02, .slow_hosts = 1, .host_loss = 0.15, .spine_loss = 0.5}, 5);
  std::vector<PairResult> results = fleet.results;
  const int slow = *fleet.slow_hosts.begin();
  std::size_t rounds = 0;
  for (Round round; !(round = next_search_round(32, results, fleet.layout)).empty() && rounds < 9; ++rounds) {
    for (const HostGroup& pair : round) {
      CHECK(fleet.layout.share_a_leaf(pair[0], pair[1]));
      results.push_back(
          {pair[0], pair[1], (pair[0] == slow || pair[1] == slow ? 340.0 : 400.0) + pair[0] % 7 - 3});
    }
  }
  CHECK((rounds > 0 && rounds <= retest_rounds(fleet.layout)));
  CHECK(named_hosts(assign_blame(results, fleet.layout)) == fleet.slow_hosts);
}

TEST_CASE(
    "no healthy host is surely blamed behind unknown uplinks, on a colliding spine or in a restless fleet") {
  const std::vector<FleetRecipe> recipes{
      {.uplink_loss = 0.5, .at_random = true},
      {.rounds = 8, .noise = 0.02, .slow_hosts = 2, .host_loss = 0.3, .at_random = true, .collisions = 0.5},
      {.rounds = 8, .noise = 0.01, .strays = 0.033, .at_random = true}};
  for (const FleetRecipe& recipe : recipes) {
    for (const unsigned seed : {132'000U, 132'063U, 132'111U, 132'123U, 132'331U}) {
      const PairFleet fleet = make_fleet(recipe, seed);
      for (const HostBlame& host :
           assign_blame(fleet.results, recipe.uplink_loss > 0 ? LeafMap{} : fleet.layout).hosts)
        CHECK((fleet.slow_hosts.contains(host.host) || host.confidence == Confidence::low));
    }
  }
}

}  // namespace
}  // namespace shakedown
