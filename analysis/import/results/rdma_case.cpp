#include "lib/plan/rdma_case.h"

#include "analysis/import/results/outcomes.h"

namespace shakedown {

namespace {

class FlowImporter {
 public:
  FlowImporter(const Manifest& manifest, const Case& planned, const RdmaCase& settings, std::size_t flow)
      : manifest_(manifest), planned_(planned), settings_(settings), flow_(flow) {}

  [[nodiscard]] Measurement import(const std::vector<Outcome>& outcomes) const {
    Measurement measurement{.test = planned_.test,
                            .variant = settings_.pattern == "one_rail" ? "" : settings_.pattern};
    measurement.device = rail(settings_.initiator).name;
    if (&rail(0) != &rail(1)) measurement.device += " to " + rail(1 - settings_.initiator).name;
    if (settings_.gpu_memory) measurement.label = gpu_memory_label;
    for (Outcome outcome : outcomes) {
      // A retest's ranks come from its records, and the first host's end is side 0.
      std::ranges::sort(outcome.ranks, {}, [&](int rank) {
        return manifest_.cluster.ranks.at(static_cast<std::size_t>(rank)).host;
      });
      measurement.groups.push_back(import_group(outcome));
    }
    return measurement;
  }

 private:
  [[nodiscard]] const Rail& rail(int side) const {
    return manifest_.plan.rails.at(static_cast<std::size_t>(settings_.flows[flow_].rail(side == 0 ? 0 : 1)));
  }

  /// The initiator comes first.
  void name_ends(Group& group, const Outcome& outcome) const {
    std::map<std::string, HostTraffic> own_ports;
    group.hosts = {};
    for (const int side : {settings_.initiator, 1 - settings_.initiator}) {
      const int rank = side == 0 ? outcome.ranks.front() : outcome.ranks.back();
      const int host = manifest_.cluster.ranks.at(static_cast<std::size_t>(rank)).host;
      const std::string& name = group.hosts.edit().emplace_back(manifest_.cluster.host(host).name);
      const std::string& port =
          group.endpoints.edit().emplace_back(rail(side).ports[static_cast<std::size_t>(host)]);
      if (group.traffic->contains(name) && group.traffic->at(name).contains(port))
        own_ports[name][port] = group.traffic->at(name).at(port);
      if (outcome.ranks.size() == 1) break;
    }
    if (!group.traffic->empty()) group.traffic = std::move(own_ports);
    group.gpus = {};
  }

  [[nodiscard]] Group import_group(const Outcome& outcome) const {
    Group group = group_of(outcome, manifest_.cluster);
    if (outcome.ranks.empty()) return group;
    name_ends(group, outcome);
    std::vector<RankReadings> readings;
    for (const int rank : outcome.ranks) {
      const RankReadings& own = readings.emplace_back(outcome.trial, planned_, rank);
      own.apply_notes(std::to_string(flow_), group);
      // Both ends must lack them. Otherwise one host has the wrong adapter.
      const Json& lacking = own.data("ends_without_rc");
      if (std::count(lacking.begin(), lacking.end(), flow_) == 2 && group.health == Health::not_run)
        group.trouble = FailureKind::no_reliable_connections;
      if (const Json& used = own.data(std::to_string(flow_)); used.is_object())
        group.figures.json.edit() = used;
    }
    for (const std::uint64_t bytes : settings_.sizes) add_point(group, readings, bytes);
    if (!group.points.empty() && !test_.is(Role::reach)) {
      const bool counted = test_.is_latency() && settings_.iterations > 0;
      group.figures.json.edit()[counted ? "iterations" : "duration_s"] =
          counted ? Json(settings_.iterations) : Json(settings_.duration_s);
    }
    return group;
  }

  [[nodiscard]] std::vector<const Sample*> find(const std::vector<RankReadings>& readings,
                                                const std::string& series, std::uint64_t bytes) const {
    std::vector<const Sample*> found;
    for (const RankReadings& own : readings) {
      for (const Sample* sample : own.of(series)) {
        if (sample->bytes == bytes && static_cast<std::size_t>(sample->device) == flow_)
          found.push_back(sample);
      }
    }
    return found;
  }

  void add_point(Group& group, const std::vector<RankReadings>& readings, std::uint64_t bytes) const {
    const std::vector<const Sample*> means = find(readings, "mean", bytes);
    if (means.size() != (settings_.both_ways() ? 2U : 1U)) {
      if (group.health == Health::sound) group.worsen(Health::unreliable, tr("some of its rows are missing"));
      return;
    }
    const bool reach = test_.is(Role::reach);
    Point point{.bytes = reach ? 0 : bytes, .value = 0, .wrong = 0};
    for (const Sample* sample : means) {
      point.value += sample->value;
      point.noise = std::fmax(point.noise, sample->spread);
      point.wrong = point.wrong.value_or(0) + sample->wrong;
      if (reach || (sample->iterations > 0 && sample->value > 0 && std::isfinite(sample->value))) continue;
      point.value = unknown;
      group.worsen(Health::unreliable, tr("the figure for {} is not valid", format_size(bytes)));
    }
    for (const auto& [series, field] :
         {std::pair{"median", &Point::median_us}, {"p99", &Point::p99_us}, {"max", &Point::max_us}}) {
      for (const Sample* sample : find(readings, series, bytes)) point.*field = sample->value;
    }
    if (const std::uint64_t wrong = point.wrong.value_or(0); wrong > 0) {
      group.worsen(Health::failed, tr("{} at {}", wrong_values(wrong), format_size(bytes)),
                   FailureKind::wrong_data);
    }
    group.points.push_back(point);
  }

  const Manifest& manifest_;
  const Case& planned_;
  Test test_ = planned_.test;
  const RdmaCase& settings_;
  std::size_t flow_;
};

/// Takes out the figures that the same pair bettered in a retest. What was wrong or broken stays.
Measurement take_loaded(Measurement& measurement, std::size_t planned_rounds) {
  const auto speed = [](const Group& group) {
    return group.health == Health::sound && !group.points.empty() ? group.points.back().value : unknown;
  };
  std::map<Strings, double> alone;
  for (const Group& group : measurement.groups)
    if (group.round >= planned_rounds) alone[group.hosts] = speed(group);
  Measurement loaded{.test = measurement.test,
                     .variant = loaded_variant,
                     .device = measurement.device,
                     .label = measurement.label};
  for (Group& group : std::exchange(measurement.groups, {})) {
    const auto retest = alone.find(group.hosts);
    const bool bettered = retest != alone.end() && speed(group) < 0.99 * retest->second;
    if (bettered) group.figures.json.edit()["alone"] = retest->second;
    (bettered ? loaded : measurement).groups.push_back(std::move(group));
  }
  return loaded;
}

}  // namespace

std::vector<Measurement> import_rdma_case(const Manifest& manifest, const Case& planned,
                                          const std::vector<Outcome>& outcomes) {
  const auto settings = planned.parameters.get<RdmaCase>();
  if (settings.flows.empty()) throw Error("the manifest is inconsistent: {} has no flow", planned.name());
  std::vector<Measurement> measurements;
  for (std::size_t flow = 0; flow < settings.flows.size(); ++flow) {
    measurements.push_back(FlowImporter(manifest, planned, settings, flow).import(outcomes));
  }
  // That no way leads from one rail to another is no fault.
  if (planned.diagnostic && settings.pattern == "cross_rail") {
    std::erase_if(measurements[0].groups, [](const Group& group) {
      return group.health != Health::sound && group.trouble != FailureKind::wrong_data;
    });
  }
  if (planned.retests > 0) {
    measurements.push_back(
        take_loaded(measurements[0], manifest.plan.tilings.at(planned.tiling).rounds.size()));
  }
  return measurements;
}

}  // namespace shakedown
