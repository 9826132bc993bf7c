#include <numeric>

#include "analysis/import/results/outcomes.h"

namespace shakedown {

namespace {

/// Every series that has one value.
Json figures_of(const RankReadings& readings, const Case& planned) {
  Json figures = Json::object();
  for (const std::string& series : planned.series) {
    if (series != "process_it_per_s" && !readings.of(series).empty()) {
      figures[series] = readings.value(series);
    }
  }
  return figures;
}

void set_rate(Group& group, double rate, double noise = unknown) {
  const bool valid = std::isfinite(rate) && rate > 0;
  if (valid) group.points = {{.value = rate, .noise = noise, .wrong = 0}};
  if (!valid && group.health == Health::sound) group.worsen(Health::unreliable, tr("it has no valid rate"));
}

void fill_level(Group& group, const RankReadings& readings, const Json& parameters, const Gpu* gpu) {
  std::vector<double> rates;
  for (const Sample* sample : readings.of("process_it_per_s")) rates.push_back(sample->value);
  describe_level(group, parameters.at("level"), rates);
  set_rate(group, std::accumulate(rates.begin(), rates.end(), 0.0));

  const bool on_gpu = gpu != nullptr && parameters.value("on_gpu", true);
  const double fraction = parameters.value("memory_fraction", 0.0);
  Json& about = group.figures.json.edit()["about"];
  about = {
      {"gpu", on_gpu ? Json(gpu->name) : Json()},
      {"vram", on_gpu ? Json(fmt::format("{:.0f}GB", std::ceil(static_cast<double>(gpu->memory_bytes) / gib)))
                      : Json()},
      {"mem_fraction", fraction > 0 ? Json(fraction) : Json()},
      {"steps_per_test", nullptr},
      {"cores_total",
       readings.of("cores_total").empty() ? Json() : Json(std::lround(readings.value("cores_total")))},
      {"mps", parameters.value("mps", false)}};
  if (const Json own = parameters.value("metadata", Json()); own.is_object()) about.update(own);
}

/// One for each rank, since each works alone.
Group single_gpu_group(const Cluster& cluster, const Case& planned, const Outcome& outcome, int rank) {
  const RankReadings readings(outcome.trial, planned, rank);
  Group group = group_of(outcome, cluster, rank);
  if (group.endpoints.empty() && outcome.ranks.size() > 1) group.endpoints = {fmt::format("rank {}", rank)};
  readings.apply_notes(planned.test, group);
  group.figures.json.edit() = figures_of(readings, planned);
  if (Test(planned.test).is(Role::concurrency)) {
    fill_level(group, readings, planned.parameters, cluster.gpu_of(rank));
    return group;
  }
  group.figures.json.edit().update({{"batch_size", planned.parameters.at("workload").at("batch")},
                                    {"epochs", planned.parameters.at("epochs")}});
  const std::vector<const Sample*>& rate = readings.of("processed_samples_per_s");
  set_rate(group, readings.value("processed_samples_per_s"), rate.empty() ? unknown : rate[0]->spread);
  return group;
}

Group parallel_group(const Cluster& cluster, const Case& planned, const Outcome& outcome) {
  Group group = group_of(outcome, cluster);
  double slowest = std::numeric_limits<double>::infinity();
  Json ranks = Json::array();
  for (const int rank : outcome.ranks) {
    const RankReadings readings(outcome.trial, planned, rank);
    if (readings.notes().faults.contains(planned.test)) {
      group.worsen(Health::failed, tr("{}: {}", cluster.describe_rank(rank),
                                      Message::stored(readings.notes().faults.at(planned.test))));
    }
    const double rate = readings.value("samples_per_s");
    if (!std::isnan(slowest) && !(rate >= slowest)) slowest = rate;
    if (std::isnan(rate)) continue;
    Json& own = ranks.emplace_back(Json{{"rank", rank},
                                        {"host", cluster.host_of(rank).name},
                                        {"gpu", cluster.ranks[static_cast<std::size_t>(rank)].gpu}});
    own.update(figures_of(readings, planned));
  }
  group.figures.json.edit() = {{"workload", planned.parameters.value("workload", Json())}, {"ranks", ranks}};
  set_rate(group, slowest * static_cast<double>(outcome.ranks.size()));
  return group;
}

}  // namespace

void describe_level(Group& group, int launched, const std::vector<double>& rates) {
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  group.figures.json.edit().update({{"launched", launched},
                                    {"completed", rates.size()},
                                    {"per_process_it_per_s", rates},
                                    {"mean_it_per_s", total / static_cast<double>(rates.size())}});
}

Measurement import_training_case(const Manifest& manifest, const Case& planned,
                                 const std::vector<Outcome>& outcomes) {
  Measurement measurement{.test = planned.test};
  if (Test(planned.test).is(Role::parallel)) {
    measurement.shape = planned.shape();
    for (const Outcome& outcome : outcomes) {
      measurement.groups.push_back(parallel_group(manifest.cluster, planned, outcome));
    }
    return measurement;
  }
  measurement.label = planned.label;
  if (Test(planned.test).is(Role::concurrency)) {
    measurement.variant = planned.variant;
    measurement.concurrency = planned.parameters.at("level");
    measurement.label = std::to_string(measurement.concurrency);
  }
  for (const Outcome& outcome : outcomes) {
    if (outcome.ranks.empty()) measurement.groups.push_back(group_of(outcome, manifest.cluster));
    for (const int rank : outcome.ranks) {
      measurement.groups.push_back(single_gpu_group(manifest.cluster, planned, outcome, rank));
    }
  }
  return measurement;
}

}  // namespace shakedown
