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
      group.figures.json.edit()[key] =
          key == overlap_figure::time_us ? std::fmax(kept, own) : std::fmin(kept, own);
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

/// Where groups of one GPU each run side by side. NCCL may put several on one adapter and leave another to
/// one.
void count_rail_sharers(std::vector<Group>& groups) {
  std::map<std::tuple<std::uint32_t, Strings, std::string>, int> users;
  for (const Group& group : groups)
    for (const std::string& adapter : group.transport->adapters) ++users[{group.round, group.hosts, adapter}];
  for (Group& group : groups) {
    for (const std::string& adapter : group.transport->adapters) {
      group.rail_sharers =
          std::max(group.rail_sharers, static_cast<std::uint8_t>(users[{group.round, group.hosts, adapter}]));
    }
  }
}

/// Under --windows: whether NCCL really took that path. All ranks choose alike.
void note_symmetric_kernels(Measurement& measurement, const Outcome& outcome) {
  if (outcome.trial == nullptr || outcome.trial->notes.empty()) return;
  const Json& data = outcome.trial->notes.begin()->second.data;
  if (!data.contains(symmetric_sizes_key)) return;
  const auto sizes = data.at(symmetric_sizes_key).get<std::vector<std::uint64_t>>();
  add_once(
      measurement.notes,
      sizes.empty()
          ? tr("at {}, NCCL had windows and used its usual kernels all the same", measurement.shape.name())
          : tr("at {}, NCCL used symmetric kernels for {} sizes from {} to {}", measurement.shape.name(),
               sizes.size(), format_size(sizes.front()), format_size(sizes.back())));
}

/// `runs` are one group's. What is wrong with any of them is wrong with the mean.
Group mean_of(const std::vector<Group*>& runs) {
  Group mean = **std::ranges::max_element(runs, {}, &Group::health);
  mean.round = runs[0]->round;
  if (mean.health != Health::sound) return mean;
  for (std::size_t at = 0; at < mean.points.size(); ++at) {
    for (const auto figure : {&Point::value, &Point::time_us, &Point::mean_time_value}) {
      double sum = 0;
      for (const Group* run : runs) sum += run->points.at(at).*figure;
      mean.points[at].*figure = sum / static_cast<double>(runs.size());
    }
  }
  return mean;
}

/// The groups are those of the first run, then those of the second, and so on.
void take_means(Measurement& measurement) {
  std::vector<Group> all = std::exchange(measurement.groups, {});
  const std::size_t each = all.size() / static_cast<std::size_t>(measurement.runs);
  for (std::size_t first = 0; first < each; ++first) {
    std::vector<Group*> runs;
    for (std::size_t at = first; at < all.size(); at += each) runs.push_back(&all[at]);
    measurement.groups.push_back(mean_of(runs));
  }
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
    note_symmetric_kernels(measurement, outcome);
  }
  if (planned.gpus_per_node == 1 && (planned.diagnostic || measurement.sharers > 1))
    count_rail_sharers(measurement.groups);
  measurement.runs = planned.runs;
  if (planned.runs > 1 && planned.skip_reason.empty()) {
    take_means(measurement);
    measurement.notes.push_back(tr("each figure is the mean of {} runs", planned.runs));
  }
  return measurement;
}

}  // namespace shakedown
