#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/sweeps.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Less than this is within what one run differs from the next.
constexpr double worthwhile_gain = 0.05;

void conclude_levels(Report& report, const GpuSweep& sweep) {
  const std::vector<SweepStep> sound = sweep.sound_steps();
  if (sound.size() < 2) return;
  const SweepStep& best = sweep.best();
  const SweepStep& enough = *std::ranges::find_if(
      sound, [&](const SweepStep& step) { return step.value * (1 + worthwhile_gain) >= best.value; });
  const int level = best.result->measurement->concurrency;
  const Message scale =
      std::isfinite(sweep.single()) ? tr(", {:.2f}x one process", best.value / sweep.single()) : "";
  const Message flat = &enough == &sound.back() ? tr("It is still gaining there, so try higher levels")
                                                : tr("Gains flatten at {}: no higher level adds 5%",
                                                     enough.result->measurement->concurrency);
  report.add_finding(
      {FindingKind::best_concurrency, sweep.name,
       tr("the best level is {}, with {} it/s in all{}. {}", level, format_figure(best.value), scale, flat)});
}

void conclude_batches(Report& report, const GpuSweep& sweep) {
  const std::vector<SweepStep> sound = sweep.sound_steps();
  if (sound.size() < 2) return;
  const auto seconds = [](const SweepStep& step) { return step.group->figures.number("seconds"); };
  const SweepStep& best = sweep.best();
  const SweepStep& slowest = *std::ranges::min_element(sound, {}, &SweepStep::value);
  const double speedup = best.value / slowest.value;
  report.add_finding(
      {FindingKind::fastest_batch, sweep.name,
       speedup < 1 + worthwhile_gain
           ? tr("no configuration processes samples 5% faster than another")
           : tr("{} processes samples {:.2f}x as fast as {}, and gets through the buffer {:.2f}x as fast. "
                "Their final losses are {} and {}",
                best.result->measurement->label, speedup, slowest.result->measurement->label,
                seconds(slowest) / seconds(best), format_figure(best.group->figures.number("final_loss")),
                format_figure(slowest.group->figures.number("final_loss")))});
}

/// A GPU is judged in the case where most of its fellows were at work too.
void find_slow_gpus(Report& report, const Result& result) {
  std::vector<Figures> ranks;
  std::vector<double> times_ms;
  for (const Group& group : result.measurement->groups) {
    for (const Figures& rank : group.figures.list("ranks")) {
      if (!(rank.number("compute_ms") > 0)) continue;
      ranks.push_back(rank);
      times_ms.push_back(rank.number("compute_ms"));
    }
  }
  if (ranks.size() < 2) return;
  const double typical_ms = ranks.size() == 2 ? std::min(times_ms[0], times_ms[1]) : median(times_ms);
  // Healthy GPUs at their power limit differ by several percent.
  const double limit_ms =
      typical_ms + std::max(0.1 * typical_ms, ranks.size() > 4 ? 4 * robust_deviation(times_ms) : 0);
  Strings named;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const std::string host = ranks[index].text("host");
    const std::string subject = fmt::format("{} GPU {}", host, ranks[index].number("gpu"));
    if (times_ms[index] <= limit_ms || has(named, subject)) continue;
    named.push_back(subject);
    const Message evidence =
        tr("alone it takes {} ms for a training step where {} is typical, and every other rank waits for it",
           format_figure(times_ms[index]), format_figure(typical_ms));
    const Confidence confidence = ranks.size() > 2 ? Confidence::high : Confidence::medium;
    report.add_suspect(suspicion(FindingKind::suspect_gpu, subject, evidence, confidence, {{host}},
                                 result.status == Status::evidence));
  }
}

}  // namespace

void diagnose_training(Report& report) {
  for (const GpuSweep& sweep : gpu_sweeps(report.results, Role::concurrency)) conclude_levels(report, sweep);
  for (const GpuSweep& sweep : gpu_sweeps(report.results, Role::batch)) conclude_batches(report, sweep);
  std::map<const Run*, const Result*> widest;
  for (const Result& result : report.results) {
    if (!result.measurement->test.is(Role::parallel)) continue;
    if (!result.run->real_hardware() || result.group->points.empty()) continue;
    const Result*& kept = widest[result.run];
    if (kept == nullptr || result.measurement->shape.gpus_per_node > kept->measurement->shape.gpus_per_node) {
      kept = &result;
    }
  }
  for (const auto& [run, result] : widest) find_slow_gpus(report, *result);
}

}  // namespace shakedown
