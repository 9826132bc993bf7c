#include "analysis/judge/step_estimate.h"

namespace shakedown {
namespace {

bool has_sound_groups(const Result* result) {
  return result != nullptr && result->point != nullptr &&
         std::ranges::all_of(result->measurement->groups, [](const Group& group) {
           return group.health == Health::sound && !group.points.empty();
         });
}

/// Returns the rate of the products alone on its slowest GPU.
double take_times(PatternCost& cost, int microbatches) {
  if (!has_sound_groups(cost.result)) return unknown;
  double beside_us = unknown;
  double tflops_alone = unknown;
  double tflops_beside = unknown;
  for (const Group& group : cost.result->measurement->groups) {
    cost.time_s = std::fmax(cost.time_s, 1e-6 * group.points[0].time_us);
    beside_us = std::fmax(beside_us, group.figures.number(overlap_figure::time_us));
    tflops_alone = std::fmin(tflops_alone, group.figures.number(overlap_figure::tflops_alone));
    tflops_beside = std::fmin(tflops_beside, group.figures.number(overlap_figure::tflops_beside));
  }
  cost.slowed = 1e-6 * beside_us / cost.time_s;
  cost.slows_products = tflops_alone / tflops_beside;
  const double scale =
      static_cast<double>(cost.pattern->full_bytes) / static_cast<double>(cost.pattern->bytes);
  cost.step_s = cost.time_s * scale * cost.pattern->per_stage * microbatches;
  return tflops_alone;
}

/// What the products lose while a pattern runs beside them. Running it alone instead would cost only its own
/// time.
double loss_beside(const PatternCost& cost) {
  if (!(cost.slows_products > 1)) return 0;
  return std::min(cost.step_s, cost.step_s * std::fmax(cost.slowed, 1) * (1 - 1 / cost.slows_products));
}

void add_up(StepEstimate& estimate, const JobStep& step) {
  estimate.products_s = estimate.tflops > 0 ? step.teraflop / estimate.tflops * step.microbatches : 0;
  double busy_s = estimate.products_s;
  double hidden_s = 0;
  estimate.communication_s = 0;
  for (PatternCost& cost : estimate.costs) {
    cost.exposed_s = cost.pattern->blocks ? cost.step_s : loss_beside(cost);
    busy_s += cost.exposed_s;
    hidden_s += cost.pattern->blocks ? 0 : cost.step_s;
    estimate.communication_s += cost.step_s;
  }
  // What outlasts all the rest is exposed too, each pattern by its share.
  for (PatternCost& cost : estimate.costs) {
    if (!cost.pattern->blocks && hidden_s > busy_s)
      cost.exposed_s += (hidden_s - busy_s) * cost.step_s / hidden_s;
  }
  busy_s = std::max(busy_s, hidden_s);
  estimate.exposed_s = busy_s - estimate.products_s;
  estimate.bubble_s = busy_s * (step.pipeline - 1) / step.microbatches;
  estimate.step_s = busy_s + estimate.bubble_s;
  estimate.tokens_per_s = 1.0 * step.tokens * step.microbatches * step.data / estimate.step_s;
  estimate.costliest = static_cast<std::size_t>(
      std::ranges::max_element(estimate.costs, {}, &PatternCost::exposed_s) - estimate.costs.begin());
}

StepEstimate estimate_step(const Judgement& judgement, const Run& run) {
  const auto result_of = [&](const std::string& test, const std::string& label) -> const Result* {
    const auto found = std::ranges::find_if(judgement.results, [&](const Result& result) {
      return result.run == &run && result.measurement->test.name() == test &&
             result.measurement->label == label;
    });
    return found == judgement.results.end() ? nullptr : &*found;
  };
  StepEstimate estimate{.run = &run, .in_turn_s = 0};
  for (const JobPattern& pattern : run.step->patterns) {
    PatternCost& cost =
        estimate.costs.emplace_back(PatternCost{&pattern, result_of(pattern.test, pattern.name)});
    estimate.tflops = std::fmax(estimate.tflops, take_times(cost, run.step->microbatches));
    estimate.in_turn_s += cost.time_s * pattern.in_the_layer_case();
  }
  if (const Result* layer = result_of(layer_test, ""); has_sound_groups(layer))
    estimate.together_s = layer->value / 1e3;
  // The slowest group sets the pace, and it may be the one that has gone.
  if (estimate.in_turn_s > 0 && !run.superseded) add_up(estimate, *run.step);
  return estimate;
}

}  // namespace

std::string StepEstimate::limiting_part() const {
  if (!(step_s > 0)) return "";
  if (exposed_s >= std::max(products_s, bubble_s)) return costs[costliest].pattern->name;
  return products_s >= bubble_s ? "products" : "bubble";
}

std::vector<StepEstimate> estimate_steps(const Judgement& judgement) {
  std::vector<StepEstimate> estimates;
  for (const Run& run : judgement.inputs->runs)
    if (run.is_of_a_workload()) estimates.push_back(estimate_step(judgement, run));
  std::erase_if(estimates, [](const StepEstimate& estimate) {
    return std::ranges::none_of(estimate.costs, &PatternCost::result);
  });
  return estimates;
}

}  // namespace shakedown
