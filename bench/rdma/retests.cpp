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
  std::map<RankPair, double> all;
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
    history.all[pair] = reading->value;
    history.best_gb_s = std::max(history.best_gb_s, reading->value);
    if (key.round < rounds.size() && rounds[key.round].size() > 1) history.crowded[pair] = reading->value;
  }
  return history;
}

/// The pairs that were slow on the rail of a narrowing case's sender, though another rail was near its line's
/// rate.
std::vector<RankPair> pairs_to_narrow(const RecordedRun& recorded, const Case& narrowing) {
  const Plan& plan = recorded.manifest.plan;
  const auto wanted = narrowing.parameters.get<RdmaCase>();
  const int rail = wanted.flows[0].rail(wanted.initiator);
  double best_gb_s = 0;
  std::map<RankPair, double> worst;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    const auto settings = plan.cases[index].parameters.get<RdmaCase>();
    if (plan.cases[index].test != narrowing.test || settings.pattern != "one_rail") continue;
    for (const auto& [pair, gb_s] :
         history_of(recorded, index, plan.tilings[plan.cases[index].tiling].rounds.size()).all) {
      best_gb_s = std::max(best_gb_s, gb_s);
      if (settings.flows[0].first_rail == rail)
        worst[pair] = std::min(worst.try_emplace(pair, gb_s).first->second, gb_s);
    }
  }
  const double line_gb_s =
      best_rate_gbit_s(plan.rails.at(static_cast<std::size_t>(rail)), recorded.manifest.cluster) / 8;
  std::vector<RankPair> slow;
  for (const auto& [pair, gb_s] : worst)
    if (best_gb_s > line_gb_s / 2 && gb_s < 0.9 * best_gb_s) slow.push_back(pair);
  return slow;
}

}  // namespace

std::vector<std::vector<int>> retest_round(const RecordedRun& recorded, const Block& block,
                                           std::size_t round) {
  const Plan& plan = recorded.manifest.plan;
  const Case& planned = plan.cases[block.first_case];
  if (planned.diagnostic) {
    const std::vector<RankPair> slow = pairs_to_narrow(recorded, planned);
    return round < slow.size() ? std::vector<RankPair>{slow[round]} : std::vector<RankPair>{};
  }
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
