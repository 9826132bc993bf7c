#include "analysis/import/results_file.h"

#include "lib/collective/collective.h"
#include "lib/core/error.h"
#include "lib/results/ledger.h"

namespace shakedown {
namespace {

Point to_point(const TrialPoint& measured, const Case& planned) {
  const double factor = bus_factor(planned.test, planned.shape().ranks());
  Point point;
  point.bytes = measured.bytes;
  point.in_place = planned.series.at(measured.series) == "in_place";
  if (measured.checked) point.wrong = measured.wrong;
  if (!measured.valid) return point;
  point.time_us = measured.slowest_us;
  point.value = algbw_gb_s(measured.bytes, measured.slowest_us) * factor;
  point.mean_time_value = algbw_gb_s(measured.bytes, measured.total_us / measured.ranks) * factor;
  point.rank_spread = measured.slowest_us / measured.fastest_us - 1;
  point.noise = measured.spread;
  return point;
}

class CaseImporter {
 public:
  CaseImporter(Ledger& ledger, std::size_t index)
      : ledger_(ledger),
        cluster_(ledger.manifest.cluster),
        index_(index),
        planned_(ledger.manifest.plan.cases[index]) {}

  Measurement import() {
    Measurement measurement{.test = planned_.test,
                            .shape = planned_.shape(),
                            .variant = planned_.variant,
                            .also_covers = planned_.also_covers};
    measurement.diagnostic = planned_.diagnostic;
    if (!planned_.skip_reason.empty()) {
      measurement.groups.emplace_back().worsen(Health::not_run, planned_.skip_reason);
      return measurement;
    }
    measurement.data_type = planned_.parameters.value("type", "");
    const Tiling& tiling = ledger_.manifest.plan.tilings[planned_.tiling];

    for (std::size_t round = 0; round < tiling.rounds.size(); ++round) {
      for (std::size_t group = 0; group < tiling.rounds[round].size(); ++group) {
        measurement.groups.push_back(
            import_group(round, group, ranks_of(cluster_, tiling.rounds[round][group], tiling.slots)));
      }
    }
    // The groups of later rounds were chosen during the run, so only their own records say who they were.
    const auto case_index = static_cast<std::uint32_t>(index_);
    TrialKey next{case_index, static_cast<std::uint32_t>(tiling.rounds.size()), 0, 0};
    for (auto found = ledger_.trials.lower_bound(next);
         found != ledger_.trials.end() && found->first.case_index == case_index;
         found = ledger_.trials.upper_bound(next)) {
      next = {case_index, found->first.round, found->first.group, std::numeric_limits<std::uint32_t>::max()};
      measurement.groups.push_back(import_group(
          next.round, next.group, ledger_.attempts(index_, next.round, next.group).back()->ranks));
    }
    // Its points are copied now. Freeing them as we go halves the memory that a large file takes.
    ledger_.trials.erase(ledger_.trials.lower_bound({case_index, 0, 0, 0}),
                         ledger_.trials.lower_bound({case_index + 1, 0, 0, 0}));
    return measurement;
  }

 private:
  [[nodiscard]] Group import_group(std::size_t round, std::size_t index,
                                   const std::vector<int>& ranks) const {
    Group group;
    group.round = round;
    int previous_host = -1;
    for (const int rank : ranks) {
      const Rank& placed = cluster_.ranks.at(static_cast<std::size_t>(rank));
      if (std::exchange(previous_host, placed.host) != placed.host) {
        group.hosts.push_back(cluster_.host(placed.host).name);
      }
      if (placed.gpu < 0) continue;
      add_once(group.gpus, placed.gpu);
      if (planned_.gpus_per_node > 1) continue;
      const Strings& rails = cluster_.gpu_of(rank)->near_rails;
      group.endpoints.push_back(
          fmt::format("GPU {}{}", placed.gpu, rails.empty() ? "" : " beside " + join(rails, " or ")));
    }
    const std::vector<const Trial*> attempts = ledger_.attempts(index_, round, index);
    if (attempts.empty()) {
      group.worsen(Health::not_run, "not run");
      return group;
    }
    // A failure stands, whatever a later attempt shows.
    const auto failed =
        std::find_if(attempts.begin(), attempts.end(), [](const Trial* trial) { return trial->failed(); });
    fill_group(group, failed != attempts.end() ? **failed : *attempts.back(), ranks);
    return group;
  }

  void fill_group(Group& group, const Trial& trial, const std::vector<int>& ranks) const {
    group.transport = trial.transport;
    for (const auto& [rank, traffic] : trial.traffic) group.traffic[cluster_.host_of(rank).name] = traffic;
    group.points.reserve(trial.points.size());
    for (const TrialPoint& point : trial.points) {
      if (point.ranks != ranks.size()) continue;
      group.points.push_back(to_point(point, planned_));
      if (!point.valid) {
        group.worsen(Health::unreliable,
                     fmt::format("a rank has no valid time at {}", format_size(point.bytes)));
      }
    }
    if (trial.failed()) {
      group.worsen(Health::failed, explain_failure(trial, cluster_));
    } else if (trial.completed < trial.ranks.size() || trial.completed == 0) {
      group.worsen(Health::not_run, "started, but interrupted or still running");
    } else if (!trial.whole(planned_.points) || trial.members != ranks.size()) {
      const auto absent =
          std::find_if(ranks.begin(), ranks.end(), [&](int rank) { return !has(trial.ranks, rank); });
      group.worsen(Health::unreliable, absent == ranks.end()
                                           ? "some of its rows are missing"
                                           : cluster_.describe_rank(*absent) + " left no record");
    }
  }

  Ledger& ledger_;
  const Cluster& cluster_;
  std::size_t index_;
  const Case& planned_;
};

}  // namespace

Run import_results_file(const Path& path) {
  Ledger ledger = read_ledger(path);
  Manifest& manifest = ledger.manifest;
  Run run{.source = path.string(),
          .program = manifest.program,
          .command = manifest.command,
          .backend = manifest.plan.backend};
  run.rehearsal = manifest.cluster.rehearsal;
  run.environment = manifest.environment;
  run.profile = manifest.profile;
  if (const Gpu* gpu = manifest.cluster.gpu_of(0)) run.gpu_name = gpu->name;
  for (std::size_t index = 0; index < manifest.plan.cases.size(); ++index) {
    Measurement measurement = CaseImporter(ledger, index).import();
    if (!measurement.groups.empty()) run.measurements.push_back(std::move(measurement));
  }
  for (const Mishap& lost : ledger.lost) {
    run.failures.push_back(fmt::format("{} stopped answering while {}: {}",
                                       manifest.cluster.describe_rank(lost.rank), lost.step, lost.message));
  }
  const std::vector<Tiling>& tilings = manifest.plan.tilings;
  if (manifest.cluster.hosts.size() == 2 &&
      std::any_of(tilings.begin(), tilings.end(), [](const Tiling& t) { return t.spare_rounds > 0; })) {
    run.findings.push_back({"cannot_locate", run.source,
                            "with only two hosts there is no fleet to compare with: if the pair is slow, the "
                            "search cannot tell which host is at fault. Add a third"});
  }
  run.gaps = manifest.plan.omissions;
  if (!ledger.damage.empty()) run.gaps.push_back("the file is damaged: " + join_some(ledger.damage, 3));
  if (!ledger.ended && !manifest.plan.cases.empty()) {
    run.gaps.emplace_back(
        "the run has not ended: it was interrupted, or is still going. --resume completes it");
  }
  run.cluster = std::move(manifest.cluster);
  return run;
}

}  // namespace shakedown
