
#include "analysis/import/results/outcomes.h"

namespace shakedown {

void excuse_those_left_waiting(RecordedRun& recorded) {
  const auto round_of = [](const TrialKey& key) {
    return std::tuple(key.case_index, key.round, key.attempt);
  };
  std::set<decltype(round_of({}))> rounds;
  for (const auto& [key, trial] : recorded.trials) {
    const auto is_of_rank_0 = [](const RankFailure& mishap) {
      return mishap.kind == EventKind::lost && mishap.rank == 0;
    };
    if (std::ranges::any_of(trial.mishaps, is_of_rank_0)) rounds.insert(round_of(key));
  }
  const auto only_waited = [](const RankFailure& mishap) {
    return mishap.kind == EventKind::timed_out || mishap.kind == EventKind::cancelled;
  };
  for (auto& [key, trial] : recorded.trials) {
    if (rounds.contains(round_of(key)) && std::ranges::all_of(trial.mishaps, only_waited))
      trial.mishaps.clear();
  }
}

Strings find_lost_hosts(RecordedRun& recorded) {
  const Cluster& cluster = recorded.manifest.cluster;
  std::vector<std::vector<RankFailure>*> records{&recorded.lost};
  for (auto& [key, trial] : recorded.trials) records.push_back(&trial.mishaps);

  // Only rank 0 declares another rank lost, and the others can declare only rank 0 lost.
  std::set<std::string> accused;
  bool first_accused = false;
  for (const std::vector<RankFailure>* mishaps : records) {
    for (const RankFailure& mishap : *mishaps) {
      if (mishap.kind == EventKind::lost && mishap.rank != 0)
        accused.insert(cluster.host_of(mishap.rank).name);
      first_accused = first_accused || (mishap.kind == EventKind::lost && mishap.rank == 0);
    }
  }
  if (accused.empty() && !first_accused) return {};
  // Rank 0, when it is cut off, misses only those that had not yet answered it.
  const bool first_is_lost =
      accused.empty() || (first_accused && accused.size() > 1 && 2 * accused.size() >= cluster.hosts.size());
  for (std::vector<RankFailure>* mishaps : records) {
    std::set<int> seen;
    std::erase_if(*mishaps, [&](const RankFailure& mishap) {
      return mishap.kind == EventKind::lost &&
             ((mishap.rank == 0) != first_is_lost || !seen.insert(mishap.rank).second);
    });
  }

  return first_is_lost ? Strings{cluster.host_of(0).name} : Strings(accused.begin(), accused.end());
}

}  // namespace shakedown
