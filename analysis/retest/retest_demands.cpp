#include "analysis/judge/statistic.h"
#include "analysis/retest/retests.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

bool has_lower_limits(const Conditions& now, const Conditions& before) {
  return (!now.ring.empty() && before.ring.empty()) || (!now.nvls_off.empty() && before.nvls_off.empty()) ||
         (now.adapters > 0 && now.adapters < before.adapters);
}

RetestCondition size_demand_of(const GroupRef& ref) {
  const Group& group = ref.group();
  const std::uint64_t largest = largest_size(group);
  RetestCondition demand;
  for (const Point& point : group.points) {
    if (point.wrong.value_or(0) == 0) continue;
    demand = {.bytes = std::max(demand.bytes, point.bytes), .just_there = true, .checked = true};
  }
  if (demand.checked) return demand;
  // It died at the size after its last.
  if (group.health == Health::failed || group.trouble == FailureKind::cut_off)
    return {.bytes = std::max(largest, std::min(2 * largest, ref.measurement().last_size))};
  const Limit* limit = ref.result->applied;
  if (limit != nullptr && ref.verdict().missed && limit->statistic.kind == Statistic::Kind::size)
    return {.bytes = limit->statistic.bytes, .just_there = true, .sized = true};
  if (const Point* low = find_collapse(group, ref.measurement().test))
    return {.bytes = low->bytes, .just_there = true, .sized = true};
  // No limit will refuse a sweep that is too short to tell.
  return {.bytes = ref.verdict().status == Status::evidence ? std::min(largest, 256 * mib) : 0};
}

RetestCondition demand_of(const GroupRef& ref) {
  const Result& result = *ref.result;
  const Group& group = ref.group();
  const GroupVerdict& verdict = ref.verdict();
  RetestCondition demand = size_demand_of(ref);
  const bool fell_back = group.transport->uses_sockets() || group.transport->lacks_gpudirect();
  if (verdict.status == Status::evidence && fell_back) demand.least_unlogged = 1.5 * verdict.value;
  // Where a setting is the remedy for a crash, it may be just such a one.
  const bool could_be_eased = group.health == Health::failed
                                  ? verdict.action != Action::configure
                                  : result.applied != nullptr && result.applied->follows_run;
  if (verdict.status != Status::fail || !could_be_eased) return demand;
  Conditions& conditions = demand.conditions.emplace(conditions_of(*result.run, ref.measurement(), group));
  // NCCL also finds adapters that are no rails, and a retest may well leave those out.
  const int rails = std::min(result.links.rails, ref.measurement().shape.gpus_per_node);
  if (conditions.adapters > rails || (conditions.adapters == 0 && !result.rails_assumed))
    conditions.adapters = rails;
  return demand;
}

/// The figures of one case that no limit judged.
struct Unjudged {
  std::vector<double> sound;
  /// Of the hosts that a finding keeps from passing.
  std::vector<GroupRef> doubted;
};

/// A retest has too few hosts to show by itself that one of them still lags the fleet.
void demand_the_fleets_speed(std::map<const Group*, RetestCondition>& demands, const Unjudged& alike) {
  constexpr double lagging = 0.9;
  const double typical = median(alike.sound);
  for (const GroupRef& ref : alike.doubted) {
    const double value = ref.verdict().value;
    if (value < lagging * typical)
      demands[&ref.group()].least = std::max(normal_share * typical, (value + typical) / 2);
  }
}

}  // namespace

Message RetestCondition::lack_of(const Run& run, const Measurement& measurement, const Group& group) const {
  const auto any_point = [&](const auto& holds) { return std::ranges::any_of(group.points, holds); };
  const auto is_as_small = [&](const Point& point) { return point.bytes <= bytes + bytes / 8; };
  const bool has_the_size = largest_size(group) == 0
                                ? !sized && !group.points.empty()
                                : reaches(group, bytes) && (!just_there || any_point(is_as_small));
  if (bytes > 0 && !has_the_size) return tr("did not measure {}", format_size(bytes));
  if (checked && !any_point([](const Point& point) { return point.wrong.has_value(); }))
    return tr("did not check its data");
  if (conditions && has_lower_limits(conditions_of(run, measurement, group), *conditions))
    return tr("forced Ring, ran without NVLS or used fewer adapters");
  const Point* point = pick_point(group, measurement.test, Statistic::usual_for(measurement.test));
  const double value = point != nullptr ? point->value : 0;
  if (value < least) return tr("did not reach {}", format_quantity(least, measurement.test->unit));
  if (value < least_unlogged && group.transport->network_links == 0)
    return tr("is little faster, and has no NCCL log to show its transport");
  return "";
}

std::map<const Group*, RetestCondition> demands_of(const Report& report) {
  std::set<std::string> withheld;
  for (const Finding& finding : report.findings)
    if (finding.blocks_pass) withheld.insert(finding.blocks_pass->begin(), finding.blocks_pass->end());
  const auto is_withheld = [&](const std::string& host) { return withheld.contains(host); };
  std::map<const Group*, RetestCondition> demands;
  std::map<std::tuple<CaseKey, bool, std::uint64_t>, Unjudged> cases;
  for (const GroupRef& ref : report.group_refs()) {
    const bool unjudged = ref.verdict().status == Status::evidence;
    const bool doubted = unjudged && std::ranges::any_of(ref.group().hosts, is_withheld);
    if (doubted || ref.fell_short()) demands[&ref.group()] = demand_of(ref);
    const bool is_a_rate = ref.measurement().test->sense == BetterDirection::more && ref.verdict().value > 0;
    if (withheld.empty() || !unjudged || !is_a_rate) continue;
    Unjudged& alike =
        cases[{ref.measurement().key(), ref.result->run->real_hardware(), largest_size(ref.group())}];
    doubted ? alike.doubted.push_back(ref) : alike.sound.push_back(ref.verdict().value);
  }
  for (const auto& [key, alike] : cases) demand_the_fleets_speed(demands, alike);
  return demands;
}

}  // namespace shakedown
