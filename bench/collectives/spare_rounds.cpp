#include "bench/collectives/spare_rounds.h"

#include "lib/model/collective.h"
#include "lib/plan/pair_search.h"

namespace shakedown {
namespace {

/// The results of a case's rounds before `end_round`, at its largest size.
std::vector<PairResult> pair_results(const Ledger& ledger, std::size_t case_index, std::size_t end_round) {
  const Cluster& cluster = ledger.manifest.cluster;
  const Case& planned = ledger.manifest.plan.cases[case_index];
  std::vector<PairResult> results;
  for (const auto& [key, trial] : ledger.trials) {
    if (key.case_index != case_index || key.round >= end_round || !(trial.failed() || trial.whole(planned))) {
      continue;
    }
    std::vector<int> hosts;
    for (const int rank : trial.ranks) add_once(hosts, cluster.ranks.at(static_cast<std::size_t>(rank)).host);
    if (hosts.size() != 2) continue;
    PairResult& result =
        results.emplace_back(PairResult{std::min(hosts[0], hosts[1]), std::max(hosts[0], hosts[1])});
    for (const TrialPoint& point : trial.points) {
      if (trial.failed() || point.series != 0 || !point.valid) continue;
      result.value = algbw_gb_s(point.bytes, point.slowest_us);
      result.noise = point.spread;
    }
  }
  return results;
}

}  // namespace

std::vector<std::vector<int>> search_round(const Ledger& ledger, const Block& block, std::size_t round) {
  const Cluster& cluster = ledger.manifest.cluster;
  const Plan& plan = ledger.manifest.plan;
  const Case& planned = plan.cases[block.first_case];
  const std::vector<int>& slots = plan.tilings[planned.tiling].slots;
  std::vector<std::vector<int>> groups;
  if (!planned.diagnostic) {
    for (const HostGroup& pair :
         next_search_round(cluster.host_count(), pair_results(ledger, block.first_case, round))) {
      groups.push_back(ranks_of(cluster, pair, slots));
    }
    return groups;
  }
  const std::vector<PairResult> results =
      pair_results(ledger, blocks_of(plan).front().first_case, std::numeric_limits<std::size_t>::max());
  for (const HostGroup& pair : narrowing_pairs(cluster.host_count(), results)) {
    for (const int slot : slots) groups.push_back(ranks_of(cluster, pair, {slot}));
  }
  return groups;
}

}  // namespace shakedown
