#include "analysis/judge/statistic.h"
#include "analysis/verdict/retests.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

bool has_lower_limits(const Conditions& now, const Conditions& before) {
  return (!now.ring.empty() && before.ring.empty()) || (!now.nvls_off.empty() && before.nvls_off.empty()) ||
         (now.adapters > 0 && now.adapters < before.adapters);
}

Demand demand_of(const Trace& trace) {
  const Group& group = trace.group();
  const Measurement& measurement = trace.measurement();
  Demand demand;
  for (const Point& point : group.points) {
    if (point.wrong.value_or(0) == 0) continue;
    demand.bytes = demand.checked ? std::min(demand.bytes, point.bytes) : point.bytes;
    demand.checked = true;
  }
  if (demand.checked) return demand;
  if (group.health == Health::failed || group.trouble == Trouble::cut_off)
    return {.bytes = largest_size(group)};

  if (const Point* low = find_collapse(group, measurement.test))
    demand = {.bytes = low->bytes, .sized = true};
  const Limit* limit = trace.result->applied;
  if (limit == nullptr || !trace.verdict().missed || trace.verdict().status != Status::fail) return demand;
  if (limit->statistic.kind == Statistic::Kind::size)
    demand = {.bytes = std::max(demand.bytes, limit->statistic.bytes), .sized = true};
  if (limit->follows_run) demand.conditions = conditions_of(*trace.result->run, measurement, group);
  return demand;
}

/// A retest has too few hosts to show by itself that one of them still lags the fleet.
void demand_the_fleets_speed(std::map<const Group*, Demand>& demands, const std::vector<Trace>& traces,
                             const std::set<std::string>& withheld) {
  constexpr double lagging = 0.9;
  const auto is_withheld = [&](const std::string& host) { return withheld.contains(host); };
  struct Alike {
    std::vector<double> sound;
    std::vector<Trace> doubted;
  };
  std::map<std::tuple<CaseKey, bool, std::uint64_t>, Alike> cases;
  for (const Trace& trace : traces) {
    const GroupVerdict& verdict = trace.verdict();
    if (verdict.status != Status::evidence || trace.measurement().test->sense != Sense::more ||
        !(verdict.value > 0))
      continue;
    Alike& alike =
        cases[{trace.measurement().key(), trace.result->run->real_hardware(), largest_size(trace.group())}];
    if (std::ranges::any_of(trace.group().hosts, is_withheld)) {
      alike.doubted.push_back(trace);
    } else {
      alike.sound.push_back(verdict.value);
    }
  }
  for (const auto& [key, alike] : cases) {
    const double typical = median(alike.sound);
    for (const Trace& trace : alike.doubted) {
      const double value = trace.verdict().value;
      if (value < lagging * typical)
        demands[&trace.group()].least = std::max(normal_share * typical, (value + typical) / 2);
    }
  }
}

}  // namespace

bool Demand::is_met_by(const Run& run, const Measurement& measurement, const Group& group) const {
  const bool has_sizes = largest_size(group) > 0;
  if (bytes > 0 && (!reaches(group, bytes) || (!has_sizes && (sized || group.points.empty())))) return false;
  if (checked &&
      std::ranges::none_of(group.points, [](const Point& point) { return point.wrong.has_value(); }))
    return false;
  if (conditions && has_lower_limits(conditions_of(run, measurement, group), *conditions)) return false;
  if (std::isnan(least)) return true;
  const Point* point = pick_point(group, measurement.test, Statistic::usual_for(measurement.test));
  return point != nullptr && point->value >= least;
}

std::set<std::string> withheld_hosts(const Report& report) {
  std::set<std::string> hosts;
  for (const Finding& finding : report.findings)
    if (finding.withholds) hosts.insert(finding.withholds->begin(), finding.withholds->end());
  return hosts;
}

std::map<const Group*, Demand> demands_of(const Report& report) {
  const std::set<std::string> withheld = withheld_hosts(report);
  const std::vector<Trace> traces = report.traces();
  std::map<const Group*, Demand> demands;
  for (const Trace& trace : traces) {
    const bool doubted = trace.verdict().status == Status::evidence && !trace.group().hosts.empty() &&
                         std::ranges::any_of(trace.group().hosts, [&](const std::string& host) {
                           return withheld.contains(host);
                         });
    if (doubted || trace.fell_short()) demands[&trace.group()] = demand_of(trace);
  }
  if (!withheld.empty()) demand_the_fleets_speed(demands, traces, withheld);
  return demands;
}

}  // namespace shakedown
