#include "analysis/import/results/outcomes.h"

namespace shakedown {

namespace {

Point to_point(const TrialPoint& measured, const Case& planned) {
  const double factor = traits_of_collective(planned.test).bus_factor(planned.shape().ranks());
  Point point;
  point.bytes = measured.bytes;
  point.in_place = planned.series.at(measured.series) == "in_place";
  if (measured.checked) point.wrong = measured.wrong;
  if (!measured.valid) return point;
  point.time_us = measured.slowest_us;
  point.value = planned.test == layer_test ? measured.slowest_us / 1e3
                                           : algbw_gb_s(measured.bytes, measured.slowest_us) * factor;
  point.mean_time_value = algbw_gb_s(measured.bytes, measured.total_us / measured.ranks) * factor;
  point.rank_spread = measured.slowest_us / measured.fastest_us - 1;
  point.noise = measured.spread;
  point.median_us = measured.tail.median_us;
  point.p99_us = measured.tail.p99_us;
  point.max_us = measured.tail.max_us;
  return point;
}

/// Each figure is the worst rank's.
void take_overlap(Group& group, const Trial& trial) {
  for (const auto& [rank, notes] : trial.notes) {
    const Figures noted{notes.data};
    for (const char* key :
         {overlap_figure::time_us, overlap_figure::tflops_alone, overlap_figure::tflops_beside}) {
      const double kept = group.figures.number(key);
      const double own = noted.number(key);
      if (!(own > 0)) continue;
      group.figures.json[key] = key == overlap_figure::time_us ? std::fmax(kept, own) : std::fmin(kept, own);
    }
  }
}

Group collective_group(const Cluster& cluster, const Case& planned, const Outcome& outcome) {
  Group group = group_of(outcome, cluster);
  for (const int rank : outcome.ranks) {
    const Gpu* gpu = cluster.gpu_of(rank);
    if (gpu == nullptr || planned.gpus_per_node > 1) continue;
    const int index = cluster.ranks[static_cast<std::size_t>(rank)].gpu;
    group.endpoints.edit().push_back(
        gpu->near_rails.empty() ? fmt::format("GPU {}", index)
                                : stored_text("GPU {} beside {}", index, join(gpu->near_rails, " or ")));
  }
  if (outcome.trial == nullptr) return group;
  take_overlap(group, *outcome.trial);

  group.points.reserve(outcome.trial->points.size());
  for (const TrialPoint& point : outcome.trial->points) {
    if (point.ranks != outcome.ranks.size()) continue;
    group.points.push_back(to_point(point, planned));
    if (!point.valid) {
      group.worsen(Health::unreliable, tr("a rank has no valid time at {}", format_size(point.bytes)));
    }
  }
  return group;
}

}  // namespace

Measurement import_collective_case(const Manifest& manifest, const Case& planned,
                                   const std::vector<Outcome>& outcomes) {
  Measurement measurement{.test = planned.test,
                          .shape = planned.shape(),
                          .variant = planned.variant,
                          .also_covers = planned.also_covers};
  measurement.label = planned.label;
  if (planned.skip_reason.empty()) {
    measurement.data_type = planned.parameters.value("type", "");
    measurement.sharers = std::max(1, manifest.plan.tilings[planned.tiling].sharers(planned.gpus_per_node));
  }
  for (const Outcome& outcome : outcomes) {
    measurement.groups.push_back(collective_group(manifest.cluster, planned, outcome));
  }
  return measurement;
}

}  // namespace shakedown
