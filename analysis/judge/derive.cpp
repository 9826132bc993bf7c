#include <cmath>

#include "analysis/judge/judge.h"
#include "analysis/judge/profile_choice.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

void require_known_good(const Inputs& inputs, const std::vector<Result>& results) {
  if (!inputs.unreadable.empty()) throw Error("{}", inputs.unreadable[0]);
  for (const Run& run : inputs.runs) {
    if (!run.failures.empty()) throw Error("{}: {}", run.source, run.failures[0]);
    if (!run.gaps.empty()) throw Error("{}: {}", run.source, run.gaps[0]);
    if (run.real_hardware() != inputs.runs[0].real_hardware()) {
      throw Error("it mixes real runs with rehearsals");
    }
  }
  for (const Result& result : results) {
    if (result.status > Status::evidence && !(result.status == Status::skip && result.dispensable)) {
      throw Error("{}: {}", result.subject(), result.reason);
    }
    if (result.run->real_hardware() && find_collapse(*result.group, result.measurement->test) != nullptr) {
      throw Error("{} collapses at large sizes", result.subject());
    }
  }
}

/// Levels and batch sizes differ by design, and a limit cannot tell them apart.
bool is_a_speed(const Measurement& measurement) {
  if (measurement.diagnostic || !measurement.label.empty()) return false;
  if (measurement.test.is(Scope::collective)) return measurement.shape.ranks() > 1;
  return has(Strings{"GB/s", "us", "TFLOPS", "TOPS", "samples/s", "IOPS", "files/s"}, measurement.test->unit);
}

Limit limit_from(const Result& result, double tolerance) {
  const Measurement& measurement = *result.measurement;
  const auto only = [](int count) { return count > 0 ? CountSet{{{count, count}}} : CountSet{}; };
  Limit limit{
      .selector = {{measurement.test}, only(measurement.shape.nodes), only(measurement.shape.gpus_per_node)}};
  // Without it, only results that hold the test could load the profile.
  limit.selector.program = measurement.test->program;
  limit.kind = measurement.test.less_is_better() ? Limit::Kind::at_most : Limit::Kind::at_least;
  // Five digits, rounded so that the run itself passes even with no tolerance.
  const double scale = std::pow(10.0, 4 - std::floor(std::log10(result.value)));
  limit.value = (limit.kind == Limit::Kind::at_most ? std::ceil(result.value * scale)
                                                    : std::floor(result.value * scale)) /
                scale;
  limit.statistic = result.statistic;
  if (limit.kind == Limit::Kind::at_least) {
    // From where the good run was as good as at its peak, wherever the peak itself happened to fall.
    limit.from_bytes = result.point->bytes;
    for (const Point& point : result.group->points) {
      if (!point.in_place && point.value >= result.value * (1 - tolerance)) {
        limit.from_bytes = std::min(limit.from_bytes, point.bytes);
      }
    }
  }
  limit.tolerance = tolerance;
  limit.source = "measured: " + Path(result.run->source).filename().string();
  limit.required = true;
  return limit;
}

}  // namespace

Profile derive_profile(const Inputs& inputs, const std::string& name, double tolerance) {
  const std::vector<Result> results = judge_cases(inputs.runs, {.inputs = &inputs}, {});
  try {
    require_known_good(inputs, results);
  } catch (const Error& error) {
    throw Error("a profile needs a known-good run: {}", message_of(error));
  }
  Profile profile{.name = name, .description = "Derived from a known-good run"};
  const auto covers = [&](const Result& result) { return result.measurement->gated_with(profile.variant); };
  if (!results.empty() && std::ranges::none_of(results, covers)) {
    profile.variant = results[0].measurement->variant;
  }
  // Where a case was measured more than once, the worst of the good results sets its limit.
  std::map<CaseKey, std::size_t> known;
  for (const Result& result : results) {
    const Measurement& measurement = *result.measurement;
    if (!covers(result) || !is_a_speed(measurement) || !(result.value > 0)) continue;
    const Limit limit = limit_from(result, tolerance);
    const auto [entry, added] =
        known.emplace(CaseKey{measurement.test, measurement.shape}, profile.limits.size());
    if (added) profile.limits.push_back(limit);
    Limit& kept = profile.limits[entry->second];
    if ((limit.value < kept.value) == (limit.kind == Limit::Kind::at_least)) kept = limit;
  }
  if (profile.limits.empty()) throw Error("the inputs hold no result that a limit could be made from");
  const Run& first = *results[0].run;
  profile.needs_gpus = profile.collapse_fails = first.real_hardware();
  if (!first.gpu_name.empty()) profile.hardware.gpu_names = {without_vendor(first.gpu_name)};
  if (const Gpu* gpu = first.cluster ? first.cluster->first_gpu() : nullptr;
      gpu != nullptr && !gpu->pci_id.empty()) {
    profile.hardware.pci_ids = {gpu->pci_id};
  }
  return profile;
}

}  // namespace shakedown
