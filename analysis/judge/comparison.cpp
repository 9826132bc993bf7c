#include "analysis/judge/comparison.h"

#include <cmath>
#include <map>
#include <set>

#include "analysis/judge/statistic.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

using Results = std::vector<const Result*>;

bool comparable(const Result& result) {
  return result.group->health == Health::sound && result.value > 0 && !result.measurement->diagnostic;
}

/// A log that does not show the setting ran with NCCL's default.
bool same_variant(const Result& candidate, const Result& result) {
  const auto named = [](const Result& of) {
    return of.measurement->variant.empty() ? "pxn_on" : of.measurement->variant;
  };
  return named(candidate) == named(result) || candidate.measurement->stands_for(named(result));
}

/// Results that may be compared at all: the same test on the same kind of run.
std::string family_of(const Result& result) {
  return fmt::format("{} {} {}", result.measurement->test, result.run->backend == "mpi",
                     result.run->rehearsal);
}

/// Narrows to those that `prefer` takes, if there are any.
template <typename Prefer>
void favour(Results& candidates, Prefer prefer) {
  if (std::any_of(candidates.begin(), candidates.end(),
                  [&](const Result* other) { return prefer(*other); })) {
    std::erase_if(candidates, [&](const Result* other) { return !prefer(*other); });
  }
}

/// The most like `result` of several with the same shape, or the middle one of those equally like it.
const Result* closest(Results candidates, const Result& result) {
  favour(candidates, [&](const Result& other) { return &other == &result; });
  favour(candidates, [&](const Result& other) { return other.run == result.run; });
  favour(candidates, [&](const Result& other) { return other.group->hosts == result.group->hosts; });
  favour(candidates,
         [&](const Result& other) { return other.measurement->data_type == result.measurement->data_type; });
  if (candidates.empty()) return nullptr;
  const auto middle = candidates.begin() + static_cast<std::ptrdiff_t>((candidates.size() - 1) / 2);
  std::nth_element(candidates.begin(), middle, candidates.end(),
                   [](const Result* a, const Result* b) { return a->value < b->value; });
  return *middle;
}

/// Results by family, and within one by shape.
class ResultIndex {
 public:
  explicit ResultIndex(const std::vector<Result>& results) {
    for (const Result& result : results) {
      if (comparable(result)) families_[family_of(result)][result.measurement->shape].push_back(&result);
    }
  }

  /// The counterpart of `result` at the smallest shape that `accept` takes.
  template <typename AcceptShape, typename Accept>
  [[nodiscard]] const Result* find(const Result& result, AcceptShape accept_shape, Accept accept) const {
    const auto family = families_.find(family_of(result));
    if (family == families_.end()) return nullptr;
    for (const auto& [shape, members] : family->second) {
      if (!accept_shape(shape)) continue;
      Results candidates = members;
      std::erase_if(candidates, [&](const Result* other) { return !accept(*other); });
      if (const Result* found = closest(std::move(candidates), result)) return found;
    }
    return nullptr;
  }

 private:
  std::map<std::string, std::map<Shape, Results>> families_;
};

/// Compares at the same statistic, and only over sizes that both measured: a longer sweep is not a faster
/// one.
std::optional<Comparison> compare(const Result& result, const Result& other, std::string against) {
  const Point* mine = result.point;
  const Point* theirs = pick_point(*other.group, other.measurement->test, result.statistic);
  const std::uint64_t common = std::min(largest_size(*result.group), largest_size(*other.group));
  if (common > 0 && largest_size(*result.group) != largest_size(*other.group) &&
      !less_is_better(result.measurement->test)) {
    mine = pick_point(*result.group, result.measurement->test, {Statistic::Kind::size, common});
    theirs = pick_point(*other.group, other.measurement->test, {Statistic::Kind::size, common});
  }
  if (mine == nullptr || theirs == nullptr || !(theirs->value > 0)) return std::nullopt;
  // Laps within a run vary less than runs do, hence the floor. Logs have no laps, and are given 1% each.
  const auto noise_of = [](const Point& point) { return std::isnan(point.noise) ? 0.01 : point.noise; };
  Comparison comparison{std::move(against), theirs->value, mine->value / theirs->value,
                        std::max(0.01, 2 * std::hypot(noise_of(*mine), noise_of(*theirs)))};
  const bool better = (comparison.ratio > 1) == (!less_is_better(result.measurement->test));
  comparison.outcome = std::abs(comparison.ratio - 1) <= comparison.noise ? "no difference"
                       : better                                           ? "better"
                                                                          : "worse";
  return comparison;
}

}  // namespace

void add_scaling(std::vector<Result>& results) {
  const ResultIndex index(results);
  for (Result& result : results) {
    const Shape shape = result.measurement->shape;
    if (!comparable(result) || shape.ranks() < 2) continue;
    const auto alike = [&](const Result& other) { return same_variant(other, result); };
    const Result* fewest_gpus = index.find(
        result, [&](const Shape& other) { return other.nodes == shape.nodes && other.ranks() > 1; }, alike);
    result.scale = result.value / fewest_gpus->value;
    // Between nodes each added GPU can bring a rail. Inside one, bus bandwidth is per GPU and ideally flat.
    result.efficiency =
        result.scale *
        (shape.nodes == 1 ? 1.0 : 1.0 * fewest_gpus->measurement->shape.gpus_per_node / shape.gpus_per_node);

    const Result* fewest_nodes = index.find(
        result,
        [&](const Shape& other) { return other.gpus_per_node == shape.gpus_per_node && other.ranks() > 1; },
        alike);
    result.node_scale = result.value / fewest_nodes->value;
    const double by_ceiling = result.share_of_ceiling() / fewest_nodes->share_of_ceiling();
    result.node_efficiency = std::isnan(by_ceiling) ? result.node_scale : by_ceiling;
  }
}

void compare_variants(std::vector<Result>& results, const std::string& reference) {
  const ResultIndex index(results);
  for (Result& result : results) {
    if (!comparable(result) || !is_collective(result.measurement->test) ||
        result.measurement->variant.empty() || result.measurement->variant == reference) {
      continue;
    }
    const Result* other = index.find(
        result, [&](const Shape& shape) { return shape == result.measurement->shape; },
        [&](const Result& candidate) {
          return &candidate != &result && candidate.measurement->stands_for(reference);
        });
    if (other != nullptr) result.against_variant = compare(result, *other, reference);
  }
}

void compare_with_baseline(Report& report, const std::vector<Result>& baseline) {
  const ResultIndex earlier(baseline);
  const ResultIndex current(report.results);
  const auto counterpart = [](const ResultIndex& index, const Result& result) {
    return index.find(
        result, [&](const Shape& shape) { return shape == result.measurement->shape; },
        [&](const Result& other) {
          return same_variant(other, result) && other.measurement->device == result.measurement->device &&
                 other.measurement->label == result.measurement->label;
        });
  };
  for (Result& result : report.results) {
    const Result* before = comparable(result) ? counterpart(earlier, result) : nullptr;
    if (before != nullptr) result.against_baseline = compare(result, *before, "baseline");
    if (!result.against_baseline || result.against_baseline->outcome == "no difference") continue;
    const Comparison& change = *result.against_baseline;
    report.add_finding(
        {change.outcome == "worse" ? "regression" : "improvement", result.subject(),
         fmt::format("{} {} against the baseline's {}: {}", format_figure(change.other * change.ratio),
                     result.unit(), format_figure(change.other), describe(change))});
  }
  Strings gone;
  for (const Result& before : baseline) {
    if (comparable(before) && counterpart(current, before) == nullptr) add_once(gone, before.subject());
  }
  if (!gone.empty()) {
    report.add_finding({"not_compared", "baseline", "these have no sound result now: " + join_some(gone)});
  }
}

std::string describe(const Comparison& comparison) {
  return fmt::format("{:.2f}x, {} (noise {})", comparison.ratio, comparison.outcome,
                     format_percent(comparison.noise));
}

}  // namespace shakedown
