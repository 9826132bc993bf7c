#include "analysis/judge/comparison.h"

#include <cmath>

#include "analysis/judge/counterparts.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

std::optional<Comparison> compare(const Result& result, const Result& other, Message against) {
  return compare_groups(result, *result.group, *other.group, std::move(against));
}

}  // namespace

std::optional<Comparison> compare_groups(const Result& result, const Group& group, const Group& other,
                                         Message against) {
  // A workload has one size, and its time says nothing of another's.
  if (result.run->is_of_a_workload() && largest_size(group) != largest_size(other)) return std::nullopt;
  const Point* mine =
      &group == result.group ? result.point : pick_point(group, result.measurement->test, result.statistic);
  const Point* theirs = pick_point(other, result.measurement->test, result.statistic);
  const std::uint64_t common = std::min(largest_size(group), largest_size(other));
  if (common > 0 && largest_size(group) != largest_size(other) &&
      !result.measurement->test.less_is_better()) {
    mine = pick_point(group, result.measurement->test, {Statistic::Kind::size, common});
    theirs = pick_point(other, result.measurement->test, {Statistic::Kind::size, common});
  }
  if (mine == nullptr || theirs == nullptr || !(theirs->value > 0)) return std::nullopt;
  // Laps within a run vary less than runs do, hence the floor. Logs have no laps, and are given 1% each.
  const auto noise_of = [](const Point& point) { return std::isnan(point.noise) ? 0.01 : point.noise; };
  Comparison comparison{std::move(against), theirs->value, mine->value / theirs->value,
                        std::max(0.01, 2 * std::hypot(noise_of(*mine), noise_of(*theirs)))};
  const bool better = (comparison.ratio > 1) == (!result.measurement->test.less_is_better());
  comparison.outcome = std::abs(comparison.ratio - 1) <= comparison.noise ? Comparison::Outcome::same
                       : better                                           ? Comparison::Outcome::better
                                                                          : Comparison::Outcome::worse;
  return comparison;
}

void add_scaling(std::vector<Result>& results) {
  const Counterparts index(results, false);
  for (Result& result : results) {
    const Shape shape = result.measurement->shape;
    if (!comparable(result) || shape.ranks() < 2) continue;
    const auto smallest = [&](const std::function<bool(const Shape&)>& accept) {
      const Result* found = index.find(result, Counterparts::variant_of(result), [&](const Shape& other) {
        return other.ranks() > 1 && other < shape && accept(other);
      });
      return found != nullptr ? found : &result;
    };
    const Result* fewest_gpus = smallest([&](const Shape& other) { return other.nodes == shape.nodes; });
    result.scale = result.value / fewest_gpus->value;
    // Between nodes each added GPU can bring a rail. Inside one, bus bandwidth is per GPU and ideally flat.
    result.efficiency =
        result.scale *
        (shape.nodes == 1 ? 1.0 : 1.0 * fewest_gpus->measurement->shape.gpus_per_node / shape.gpus_per_node);

    const Result* fewest_nodes =
        smallest([&](const Shape& other) { return other.gpus_per_node == shape.gpus_per_node; });
    result.node_scale = result.value / fewest_nodes->value;
    const double by_ceiling = result.share_of_ceiling() / fewest_nodes->share_of_ceiling();
    result.node_efficiency = std::isnan(by_ceiling) ? result.node_scale : by_ceiling;
  }
}

void compare_variants(std::vector<Result>& results, const std::string& reference) {
  const auto differs = [&](const Result& result) {
    return comparable(result) && result.measurement->test.is(Scope::collective) &&
           !result.measurement->variant.empty() && result.measurement->variant != reference;
  };
  if (std::ranges::none_of(results, differs)) return;
  const Counterparts index(results, false);
  for (Result& result : results) {
    if (!differs(result)) continue;
    const Result* other =
        index.find(result, reference, [&](const Shape& shape) { return shape == result.measurement->shape; });
    if (other != nullptr && other != &result) result.against_variant = compare(result, *other, reference);
  }
}

Strings compare_with_baseline(std::vector<Result>& results, const std::vector<Result>& earlier_results,
                              const Baseline& baseline) {
  const Counterparts earlier(earlier_results, true);
  const Counterparts current(results, true);
  const auto counterpart = [](const Counterparts& index, const Result& result) {
    return index.find(result, Counterparts::variant_of(result),
                      [&](const Shape& shape) { return shape == result.measurement->shape; });
  };
  for (Result& result : results) {
    const Result* before = comparable(result) ? counterpart(earlier, result) : nullptr;
    if (const auto change = before != nullptr ? compare(result, *before, baseline.title()) : std::nullopt)
      result.against_baselines.emplace_back(*change).name = baseline.name;
  }
  std::set<std::string> gone;
  for (const Result& before : earlier_results) {
    if (comparable(before) && counterpart(current, before) == nullptr) gone.insert(before.subject());
  }
  return {gone.begin(), gone.end()};
}

std::optional<Comparison> worst_against_baseline(const Result& result) {
  const std::vector<Comparison>& all = result.against_baselines;
  const double sign = result.measurement->test.less_is_better() ? -1 : 1;
  const auto worst =
      std::ranges::min_element(all, {}, [&](const Comparison& one) { return sign * one.ratio; });
  return worst == all.end() ? std::nullopt : std::optional(*worst);
}

Message name_of(Comparison::Outcome outcome) {
  return std::array{tr("better"), tr("worse"), tr("no difference")}.at(static_cast<std::size_t>(outcome));
}

Message describe(const Comparison& comparison) {
  return tr("{:.2f}x, {} (noise {})", comparison.ratio, name_of(comparison.outcome),
            format_percent(comparison.noise));
}

}  // namespace shakedown
