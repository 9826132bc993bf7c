#include <set>

#include "bench/rdma/rdma.h"

namespace shakedown {

namespace {

/// The ranks of a pair, in the order of their hosts.
using RankPair = std::vector<int>;

struct CaseHistory {
  /// The figures of the rounds in which several pairs ran at once.
  std::map<RankPair, double> crowded;
  std::set<RankPair> retested;
  double best_gb_s = 0;
};

CaseHistory history_of(const RecordedRun& recorded, std::size_t case_index, std::size_t end_round) {
  const Cluster& cluster = recorded.manifest.cluster;
  const Case& planned = recorded.manifest.plan.cases[case_index];
  const std::vector<Round>& rounds = recorded.manifest.plan.tilings[planned.tiling].rounds;
  const std::uint64_t bytes = planned.parameters.get<RdmaCase>().sizes.back();
  CaseHistory history;
  const auto end = recorded.trials.lower_bound(
      {static_cast<std::uint32_t>(case_index), static_cast<std::uint32_t>(end_round)});
  for (auto entry = recorded.trials.lower_bound({static_cast<std::uint32_t>(case_index)}); entry != end;
       ++entry) {
    const auto& [key, trial] = *entry;
    RankPair pair = trial.ranks;
    std::ranges::sort(pair, {},
                      [&](int rank) { return cluster.ranks.at(static_cast<std::size_t>(rank)).host; });
    if (key.round >= rounds.size()) history.retested.insert(pair);
    const auto reading = std::ranges::find(trial.readings, bytes, &Sample::bytes);
    if (trial.failed() || !trial.whole(planned) || reading == trial.readings.end()) continue;
    history.best_gb_s = std::max(history.best_gb_s, reading->value);
    if (key.round < rounds.size() && rounds[key.round].size() > 1) history.crowded[pair] = reading->value;
  }
  return history;
}

}  // namespace

std::vector<std::vector<int>> retest_round(const RecordedRun& recorded, const Block& block,
                                           std::size_t round) {
  const Plan& plan = recorded.manifest.plan;
  const Case& planned = plan.cases[block.first_case];
  const Rail& rail =
      plan.rails.at(static_cast<std::size_t>(planned.parameters.get<RdmaCase>().flows[0].first_rail));
  const CaseHistory history = history_of(recorded, block.first_case, round);
  // No limit asks for more of the line than this.
  const double full_gb_s = 0.975 * best_rate_gbit_s(rail, recorded.manifest.cluster) / 8;
  std::multimap<double, RankPair> slow;
  for (const auto& [pair, gb_s] : history.crowded) {
    // All may be slow alike, which only a first retest can show.
    const bool lags = gb_s < 0.99 * history.best_gb_s || history.retested.empty();
    if (gb_s < full_gb_s && lags && !history.retested.contains(pair)) slow.emplace(gb_s, pair);
  }
  const std::size_t rounds_left = plan.tilings[planned.tiling].rounds.size() + planned.retests - round;
  const std::size_t wanted = history.retested.empty() ? 1 : (slow.size() + rounds_left - 1) / rounds_left;
  std::vector<std::vector<int>> groups;
  std::set<int> busy;
  for (const auto& [gb_s, pair] : slow) {
    if (groups.size() == wanted || busy.contains(pair[0]) || busy.contains(pair[1])) continue;
    busy.insert(pair.begin(), pair.end());
    groups.push_back(pair);
  }
  return groups;
}

}  // namespace shakedown
