#include "test/pair_fleet/pair_fleet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "lib/core/message.h"
#include "lib/plan/leaf_rounds.h"

namespace shakedown {
namespace {

/// Neighbours in `order`, which is shuffled within each `stretch` first.
Round shuffled_pairs(std::vector<int> order, int stretch, std::mt19937& random) {
  for (auto first = order.begin(); first != order.end();) {
    const auto last = first + std::min<std::ptrdiff_t>(stretch, order.end() - first);
    std::shuffle(std::exchange(first, last), last, random);
  }
  Round round;
  for (std::size_t index = 1; index < order.size(); index += 2)
    round.push_back({order[index - 1], order[index]});
  return round;
}

double share_left(const FleetRecipe& recipe, const PairFleet& fleet, const HostGroup& pair,
                  const std::vector<double>& own) {
  const bool crosses = !fleet.layout.share_a_leaf(pair[0], pair[1]);
  std::vector<double> shares{crosses ? 1 - recipe.spine_loss : 1};
  for (const int host : pair) {
    shares.push_back(own.begin()[host]);
    if (fleet.layout.leaf_of(host) == fleet.bad_leaf)
      shares.push_back((1 - recipe.leaf_loss) * (crosses ? 1 - recipe.uplink_loss : 1));
  }
  if (recipe.compound) return std::accumulate(shares.begin(), shares.end(), 1.0, std::multiplies());
  return *std::ranges::min_element(shares);
}

double measure(const FleetRecipe& recipe, const PairFleet& fleet, const HostGroup& pair,
               const std::vector<double>& own, std::normal_distribution<double>& normal,
               std::mt19937& random) {
  std::uniform_real_distribution<double> uniform;
  const double noise = recipe.heavy_tails ? std::student_t_distribution(3.0)(random) : normal(random);
  double value = 400 * share_left(recipe, fleet, pair, own) * std::max(0.05, 1 + recipe.noise * noise);
  if (recipe.collisions > 0 && !fleet.layout.share_a_leaf(pair[0], pair[1]) &&
      uniform(random) < recipe.collisions)
    value *= 0.5 + 0.25 * uniform(random);
  if (uniform(random) < recipe.strays) value *= 0.4 + 0.5 * uniform(random);
  return value;
}

}  // namespace

PairFleet make_fleet(const FleetRecipe& recipe, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  PairFleet fleet;
  std::vector<int> order(static_cast<std::size_t>(recipe.hosts));
  std::iota(order.begin(), order.end(), 0);
  std::sample(order.begin(), order.end(), std::inserter(fleet.slow_hosts, fleet.slow_hosts.end()),
              recipe.slow_hosts, random);
  std::vector<double> own;
  for (const int host : order) {
    fleet.layout.leaves.push_back(host / recipe.per_leaf);
    own.push_back(fleet.slow_hosts.contains(host) ? 1 - recipe.host_loss
                                                  : 1 + recipe.variety * normal(random));
  }
  if (recipe.leaf_loss + recipe.uplink_loss > 0)
    fleet.bad_leaf = std::uniform_int_distribution(0, fleet.layout.leaves.back())(random);

  const std::vector<Round> planned =
      pairs_by_leaf(fleet.layout, static_cast<std::size_t>(recipe.rounds + 1) / 2);
  for (int round = 0; round < recipe.rounds; ++round) {
    const bool within = recipe.at_random ? round == 0 : round % 2 == 0;
    const Round pairs = within || recipe.at_random
                            ? shuffled_pairs(order, within ? recipe.per_leaf : recipe.hosts, random)
                            : planned.begin()[round];
    for (const int host : fleet.slow_hosts) {
      const bool is_slow = recipe.slow_rounds == 1 || uniform(random) < recipe.slow_rounds;
      own.begin()[host] = is_slow ? 1 - recipe.host_loss : 1;
      fleet.times_slow[host] += static_cast<int>(is_slow);
    }
    for (const HostGroup& pair : pairs) {
      const double value = measure(recipe, fleet, pair, own, normal, random);
      fleet.results.push_back({pair[0], pair[1], value});
    }
  }
  const int leaves = fleet.layout.leaves.back() + 1;
  for (int& leaf : fleet.layout.leaves) {
    if (recipe.misplaced > 0 && uniform(random) < recipe.misplaced)
      leaf = (leaf + std::uniform_int_distribution(1, leaves - 1)(random)) % leaves;
  }
  return fleet;
}

std::string table_of(const PairFleet& fleet) {
  std::string table = "collective,nodes,gpus_per_node,hosts,busbw_gb_s\n";
  for (const PairResult& pair : fleet.results)
    table += fmt::format("allreduce,2,8,n{} n{},{:.2f}\n", pair.first, pair.second, pair.value);
  return table;
}

std::string slurm_tree_of(const PairFleet& fleet) {
  std::string tree;
  const std::vector<std::vector<int>> leaves = fleet.layout.hosts_by_leaf();
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    tree += fmt::format("SwitchName=leaf{} Nodes=n[{}]\n", leaf, fmt::join(leaves[leaf], ","));
  }
  return tree + fmt::format("SwitchName=spine Switches=leaf[0-{}]\n", leaves.size() - 1);
}

}  // namespace shakedown
