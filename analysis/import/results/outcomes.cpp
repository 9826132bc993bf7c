#include "analysis/import/results/outcomes.h"

#include "analysis/import/known_errors.h"

namespace shakedown {

namespace {

Outcome outcome_of(const RecordedRun& recorded, const TrialKey& key, std::vector<int> ranks) {
  const Cluster& cluster = recorded.manifest.cluster;
  const Case& planned = recorded.manifest.plan.cases[key.case_index];
  const std::vector<const Trial*> attempts = recorded.attempts(key.case_index, key.round, key.group);
  if (attempts.empty()) return {key.round, std::move(ranks), nullptr, Health::not_run, tr("not run")};

  // A failure stands, whatever a later attempt shows.
  const auto failed = std::ranges::find_if(attempts, [](const Trial* trial) { return trial->failed(); });
  const Trial& trial = failed != attempts.end() ? **failed : *attempts.back();
  Outcome outcome{key.round, std::move(ranks), &trial};
  if (planned.readings ? !trial.mishaps.empty() : trial.failed()) {
    outcome.health = Health::failed;
    outcome.reason = explain_failure(trial, cluster);
  } else if (trial.completed < trial.ranks.size() || trial.completed == 0) {
    outcome.health = Health::not_run;
    outcome.reason = tr("started, but interrupted or still running");
  } else if (!trial.whole(planned) || trial.members != outcome.ranks.size()) {
    const auto absent =
        std::ranges::find_if(outcome.ranks, [&](int rank) { return !has(trial.ranks, rank); });
    outcome.health = Health::unreliable;
    outcome.reason = absent == outcome.ranks.end() ? tr("some of its rows are missing")
                                                   : tr("{} left no record", cluster.describe_rank(*absent));
  }
  return outcome;
}

/// One that failed with no mishap has a fault that a rank noted, such as a wrong product.
FailureKind trouble_of(const Trial& failed) {
  if (failed.wrong() > 0 || failed.mishaps.empty()) return FailureKind::wrong_data;
  return ran_out_of_time(failed) ? FailureKind::too_slow : FailureKind::other;
}

}  // namespace

std::vector<Outcome> outcomes_of(const RecordedRun& recorded, std::size_t case_index, HostRange hosts) {
  const Case& planned = recorded.manifest.plan.cases[case_index];
  if (!planned.skip_reason.empty() && hosts.first > 0) return {};
  if (!planned.skip_reason.empty())
    return {{0, {}, nullptr, Health::not_run, Message::stored(planned.skip_reason)}};

  std::vector<Outcome> outcomes;
  const Tiling& tiling = recorded.manifest.plan.tilings[planned.tiling];
  TrialKey key{static_cast<std::uint32_t>(case_index), 0, 0, 0};
  for (; key.round < tiling.rounds.size(); ++key.round) {
    const Round& round = tiling.rounds[key.round];
    for (key.group = hosts.first; key.group < std::min<std::size_t>(tiling.groups_in(round), hosts.end);
         ++key.group) {
      outcomes.push_back(
          outcome_of(recorded, key, ranks_of(recorded.manifest.cluster, tiling, round, key.group)));
    }
  }
  // The groups of later rounds were chosen during the run, so only their own records say who they were.
  key.group = 0;
  for (auto found = recorded.trials.lower_bound(key);
       found != recorded.trials.end() && found->first.case_index == case_index;
       found = recorded.trials.upper_bound(key)) {
    key = found->first;
    key.attempt = std::numeric_limits<std::uint32_t>::max();
    outcomes.push_back(
        outcome_of(recorded, key, recorded.attempts(case_index, key.round, key.group).back()->ranks));
  }
  return outcomes;
}

Group group_of(const Outcome& outcome, const Cluster& cluster) {
  Group group;
  group.round = static_cast<std::uint32_t>(outcome.round);
  group.worsen(outcome.health, outcome.reason);
  int previous_host = -1;
  for (const int rank : outcome.ranks) {
    const Rank& placed = cluster.ranks.at(static_cast<std::size_t>(rank));
    if (std::exchange(previous_host, placed.host) != placed.host) {
      group.hosts.edit().push_back(cluster.host(placed.host).name);
    }
    if (placed.gpu >= 0) add_once(group.gpus.edit(), placed.gpu);
  }
  if (outcome.trial == nullptr) return group;
  const Trial& trial = *outcome.trial;
  if (outcome.health == Health::failed) {
    group.trouble = trouble_of(trial);
    for (const int rank : ranks_at_fault(trial)) add_once(group.culprits.edit(), cluster.host_of(rank).name);
    for (const RankFailure& mishap : trial.mishaps) {
      if (mishap.kind == EventKind::lost && group.trouble == FailureKind::other)
        group.trouble = FailureKind::lost;
      if (std::optional<ErrorSighting> seen = recognise_error(mishap.message)) {
        seen->host = cluster.host_of(mishap.rank).name;
        add_sighting(group.errors.edit(), std::move(*seen));
      }
    }
  }
  if (trial.transport != Transport{}) group.transport = trial.transport;
  for (const auto& [rank, traffic] : trial.traffic)
    group.traffic.edit()[cluster.host_of(rank).name] = traffic;
  return group;
}

Group group_of(const Outcome& outcome, const Cluster& cluster, int rank) {
  Group group = group_of({outcome.round, {rank}, nullptr, outcome.health, outcome.reason}, cluster);
  if (!group.gpus.empty()) group.endpoints = {fmt::format("GPU {}", group.gpus[0])};
  return group;
}

RankReadings::RankReadings(const Trial* trial, const Case& planned, int rank)
    : names_(&planned.series), by_series_(planned.series.size() + 1) {
  static const Notes nothing;
  notes_ = &nothing;
  if (trial == nullptr) return;
  if (const auto found = trial->notes.find(rank); found != trial->notes.end()) notes_ = &found->second;
  for (const Sample& reading : trial->readings) {
    if (static_cast<int>(reading.rank) == rank) {
      by_series_.at(reading.series).push_back(&reading);
    }
  }
}

const std::vector<const Sample*>& RankReadings::of(const std::string& series) const {
  // One that is not among the names gets the last, which is empty.
  return by_series_.begin()[std::ranges::find(*names_, series) - names_->begin()];
}

const Json& RankReadings::data(const std::string& key) const {
  static const Json absent;
  const auto found = notes_->data.find(key);
  return found == notes_->data.end() ? absent : *found;
}

void RankReadings::apply_notes(const std::string& key, Group& group) const {
  if (notes_->skipped.contains(key)) group.worsen(Health::not_run, Message::stored(notes_->skipped.at(key)));
  if (notes_->faults.contains(key)) group.worsen(Health::failed, Message::stored(notes_->faults.at(key)));
  if (notes_->about.contains(key)) group.note = Message::stored(notes_->about.at(key));
}

}  // namespace shakedown
