// What has changed since a baseline: one conclusion for each case, from all its groups.

#include <cmath>

#include "analysis/judge/comparison.h"
#include "analysis/judge/counterparts.h"
#include "lib/core/host_list.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

using Outcome = Comparison::Outcome;

struct GroupChange {
  GroupRef ref;
  Comparison comparison;
  /// The logarithm of its ratio, above 0 for the better.
  double gain = 0;
};

auto seats_of(const Group& group, const Test& test) {
  Strings hosts = group.hosts;
  if (!test.is(Scope::rdma)) std::ranges::sort(hosts);
  return std::tuple(hosts, *group.endpoints, *group.gpus);
}

/// Each group against the one with the same hosts, or else against the baseline's middle one.
void compare_each_group(const Result& result, const Result& before, std::vector<GroupChange>& changes) {
  const Test& test = result.measurement->test;
  std::map<decltype(seats_of({}, test)), const Group*> by_seats;
  std::vector<std::pair<double, const Group*>> by_value;
  for (std::size_t index = 0; index < before.groups.size(); ++index) {
    const Group& group = before.measurement->groups[index];
    if (group.health != Health::sound || !(before.groups[index].value > 0)) continue;
    by_seats.emplace(seats_of(group, test), &group);
    by_value.emplace_back(before.groups[index].value, &group);
  }
  std::ranges::sort(by_value);
  for (std::size_t index = 0; index < result.groups.size() && !by_value.empty(); ++index) {
    const GroupRef ref{&result, index};
    if (ref.group().health != Health::sound || !(ref.verdict().value > 0)) continue;
    const auto same = by_seats.find(seats_of(ref.group(), test));
    const Group& other = same != by_seats.end() ? *same->second : *by_value[by_value.size() / 2].second;
    if (const auto comparison = compare_groups(result, ref.group(), other, ""))
      changes.push_back({ref, *comparison, std::log(comparison->ratio) * (test.less_is_better() ? -1 : 1)});
  }
}

Change sum_up(const std::vector<const GroupChange*>& moved, Outcome outcome, std::size_t compared) {
  Change change{.outcome = outcome, .compared = compared};
  std::vector<double> befores;
  std::vector<double> ratios;
  for (const GroupChange* group : moved) {
    change.moved.push_back(group->ref);
    befores.push_back(group->comparison.other);
    ratios.push_back(group->comparison.ratio);
  }
  change.before = median(befores);
  change.ratio = median(ratios);
  return change;
}

/// One for a shift of them all, and one for those that moved by themselves, each way. Many groups show a
/// shift that is smaller than the noise of one. But among many, one alone must move further to count, since
/// some will by chance.
std::vector<Change> conclude_changes(const std::vector<GroupChange>& groups) {
  constexpr double least_shift = 0.01;
  constexpr double beyond_any_scatter = 0.15;
  constexpr std::size_t many = 8;
  std::vector<double> gains;
  std::vector<double> noises;
  std::vector<const GroupChange*> all;
  for (const GroupChange& group : groups) {
    gains.push_back(group.gain);
    noises.push_back(group.comparison.noise);
    all.push_back(&group);
  }
  const double scatter = groups.size() >= many ? robust_deviation(gains) : 0;
  const double least =
      std::max(least_shift, std::max(median(noises), 4 * scatter) / std::sqrt(groups.size()));
  const double shift = groups.size() > 1 && std::abs(median(gains)) > least ? median(gains) : 0;

  // By whether they moved by themselves, and which way.
  std::map<std::pair<bool, Outcome>, std::vector<const GroupChange*>> moved;
  for (const GroupChange& group : groups) {
    const double own =
        std::max(shift == 0 ? 0 : group.comparison.noise, std::min(5 * scatter, beyond_any_scatter));
    if (group.comparison.outcome != Outcome::same && std::abs(group.gain - shift) > own) {
      moved[{true, group.comparison.outcome}].push_back(&group);
    } else if (shift != 0 && group.gain / shift > 1.0 / 8) {
      moved[{false, shift > 0 ? Outcome::better : Outcome::worse}].push_back(&group);
    }
  }
  if (moved.empty()) return {sum_up(all, Outcome::same, groups.size())};
  std::vector<Change> changes;
  for (const auto& [how, some] : moved) changes.push_back(sum_up(some, how.second, groups.size()));
  return changes;
}

Message counted_groups(const Change& change) {
  const Group& group = change.moved[0].group();
  if (group.hosts.size() == 2 && !change.key.test.is(Scope::rdma)) return tr("{} pairs", change.compared);
  const bool is_a_host = group.hosts.size() == 1 && group.endpoints.empty();
  return is_a_host ? tr("{} hosts", change.compared) : tr("{} results", change.compared);
}

/// The host that all of them have, if there is just one; or else all their hosts.
Message hosts_that_moved(const Change& change) {
  Strings common = change.moved[0].group().hosts;
  Strings all;
  for (const GroupRef& ref : change.moved) {
    std::erase_if(common, [&](const std::string& host) { return !has(*ref.group().hosts, host); });
    all.insert(all.end(), ref.group().hosts.begin(), ref.group().hosts.end());
  }
  if (all.empty() || 2 * change.moved.size() > change.compared) return "";
  return common.size() == 1 && all.size() > change.moved.size() ? tr(", each of them with {}", common[0])
                                                                : tr(" ({})", short_host_list(all));
}

}  // namespace

void add_changes(Judgement& judgement, const std::vector<Result>& earlier, const Baseline& baseline) {
  const Counterparts counterparts(earlier, true);
  std::map<CaseKey, std::vector<GroupChange>> by_case;
  for (const Result& result : judgement.results) {
    if (result.measurement->diagnostic) continue;
    const Result* before =
        counterparts.find(result, Counterparts::variant_of(result),
                          [&](const Shape& shape) { return shape == result.measurement->shape; });
    if (before != nullptr)
      compare_each_group(result, *before, by_case[result.measurement->key_on_any_rail()]);
  }
  for (const auto& [key, groups] : by_case) {
    if (groups.empty()) continue;
    for (Change& change : conclude_changes(groups)) {
      change.key = key;
      change.baseline = &baseline;
      judgement.changes.push_back(std::move(change));
    }
  }
  std::ranges::stable_sort(judgement.changes, std::greater(), [](const Change& change) {
    return std::tuple(change.outcome == Outcome::worse, change.outcome == Outcome::better,
                      change.key.test.is_a_speed(), std::abs(std::log(change.ratio)));
  });
}

Message describe(const Change& change) {
  const CaseKey& key = change.key;
  const Message direction = !key.test.is_a_speed() ? (change.ratio > 1 ? tr("higher") : tr("lower"))
                            : change.outcome == Outcome::worse ? tr("slower")
                                                               : tr("faster");
  const double percent = 100 * std::abs(change.ratio - 1);
  if (change.compared == 1) return tr("{:.0f}% {}", percent, direction);
  if (change.moved.size() == change.compared)
    return tr("{:.0f}% {} on all {}", percent, direction, counted_groups(change));
  return tr("{:.0f}% {} on {} of {}", percent, direction, change.moved.size(), counted_groups(change)) +
         hosts_that_moved(change);
}

}  // namespace shakedown
