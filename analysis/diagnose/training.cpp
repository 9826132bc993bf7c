#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/sweeps.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Less than this is within what one run differs from the next.
constexpr double worthwhile_gain = 0.05;

void conclude_levels(const GpuSweep& sweep, Findings& found) {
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
  found.add(
      {FindingKind::best_concurrency, sweep.name,
       tr("the best level is {}, with {} it/s in all{}. {}", level, format_figure(best.value), scale, flat)});
}

void conclude_batches(const GpuSweep& sweep, Findings& found) {
  const std::vector<SweepStep> sound = sweep.sound_steps();
  if (sound.size() < 2) return;
  const auto seconds = [](const SweepStep& step) { return step.group->figures.number("seconds"); };
  const SweepStep& best = sweep.best();
  const SweepStep& slowest = *std::ranges::min_element(sound, {}, &SweepStep::value);
  const double speedup = best.value / slowest.value;
  found.add(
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
void find_slow_gpus(const Judgement& judgement, const Result& result, Findings& found) {
  std::vector<std::pair<GroupRef, Figures>> ranks;
  std::vector<double> rates;
  for (std::size_t index = 0; index < result.groups.size(); ++index) {
    for (const Figures& rank : result.measurement->groups[index].figures.list("ranks")) {
      if (!(rank.number("compute_ms") > 0)) continue;
      ranks.emplace_back(GroupRef{&result, index}, rank);
      rates.push_back(1 / rank.number("compute_ms"));
    }
  }
  // Healthy GPUs at their power limit differ by several percent.
  const PeerLevel level = peer_level_of(rates, 0.09);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (rates[index] >= level.cut) continue;
    const auto& [ref, rank] = ranks[index];
    const Message evidence =
        tr("alone it takes {} ms for a training step where {} is typical, and every other rank waits for it",
           format_figure(1 / rates[index]), format_figure(1 / level.typical));
    const bool blocks =
        1 - rates[index] / level.typical >= loss_that_blocks(judgement, result.status != Status::evidence);
    found.add_suspect(
        suspicion(FindingKind::suspect_gpu,
                  Location::of_gpu(rank.text("host"), fmt::format("GPU {}", rank.number("gpu"))), evidence,
                  ranks.size() > 2 ? Confidence::high : Confidence::medium, blocks, {{ref}}));
  }
}

}  // namespace

void diagnose_training(const Judgement& judgement, Findings& found) {
  for (const GpuSweep& sweep : gpu_sweeps(judgement.results, Role::concurrency))
    conclude_levels(sweep, found);
  for (const GpuSweep& sweep : gpu_sweeps(judgement.results, Role::batch)) conclude_batches(sweep, found);
  std::map<const Run*, const Result*> widest;
  for (const Result& result : judgement.results) {
    if (!result.measurement->test.is(Role::parallel)) continue;
    if (!result.run->real_hardware() || result.group->points.empty()) continue;
    const Result*& kept = widest[result.run];
    if (kept == nullptr || result.measurement->shape.gpus_per_node > kept->measurement->shape.gpus_per_node) {
      kept = &result;
    }
  }
  for (const auto& [run, result] : widest) find_slow_gpus(judgement, *result, found);
}

}  // namespace shakedown
