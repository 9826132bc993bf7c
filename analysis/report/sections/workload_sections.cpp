#include "analysis/judge/step_estimate.h"
#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Section pattern_section(const StepEstimate& estimate) {
  const JobStep& step = *estimate.run->step;
  Section section{.title = tr("The traffic of {}, as {}", step.workload, step.layout())};
  section.table = table_of(
      {tr("Pattern"), tr("Test")},
      {tr("Groups"), tr("Size"), std::string("ms"), std::string("GB/s"), tr("Slowed"), tr("Slows products")},
      {tr("Status")});
  for (const PatternCost& cost : estimate.costs) {
    if (cost.result == nullptr) continue;
    const Measurement& measurement = *cost.result->measurement;
    section.table.rows.push_back({cost.pattern->name, cost.pattern->test,
                                  tr("{} of {}", measurement.groups.size(), measurement.shape.name()),
                                  format_size(cost.pattern->bytes), format_figure(1e3 * cost.time_s),
                                  format_figure(cost.result->value), format_ratio(cost.slowed),
                                  format_ratio(cost.slows_products), name_of(cost.result->status)});
  }
  section.remarks = {tr("Each figure is the slowest group's, for one operation, with all groups at work.")};
  if (estimate.tflops > 0) {
    section.remarks.push_back(
        tr("Slowed is how many times as long it takes beside matrix products, and the next column the "
           "reverse."));
  }
  if (!step.in_turns && estimate.together_s > 0 && estimate.in_turn_s > 0) {
    section.remarks.push_back(tr(
        "One layer's traffic took {} ms with all patterns together, and their times alone add up to {} ms.",
        format_figure(1e3 * estimate.together_s), format_figure(1e3 * estimate.in_turn_s)));
  }
  return section;
}

Message limit_of(const StepEstimate& estimate) {
  const PatternCost& cost = estimate.costs[estimate.costliest];
  const Message traffic =
      tr("the {} {}, with {} s exposed, whose slowest group is on {}", cost.pattern->name, cost.pattern->test,
         format_figure(cost.exposed_s), short_host_list(*cost.result->group->hosts));
  const std::string part = estimate.limiting_part();
  if (part == cost.pattern->name) return tr("The traffic limits it, and most of all {}", traffic);
  const Message what =
      part == "products" ? tr("The matrix products limit it") : tr("The pipeline's bubble limits it");
  return cost.exposed_s > 0 ? tr("{}. The costliest traffic is {}", what, traffic) : what;
}

Section step_section(const StepEstimate& estimate) {
  const JobStep& step = *estimate.run->step;
  Section section{.title = tr("A step of {}: an estimate, not a measurement", step.workload)};
  if (!(estimate.step_s > 0)) {
    section.bullets = {{estimate.run->superseded
                            ? tr("There is none, since a retest has superseded some of its groups")
                            : tr("There is none, since not every pattern has a valid result")}};
    return section;
  }
  Messages shares{tr("{} s of exposed communication", format_figure(estimate.exposed_s))};
  if (estimate.tflops > 0) {
    shares.push_back(tr("{} s of matrix products at {} TFLOPS", format_figure(estimate.products_s),
                        format_figure(estimate.tflops)));
  }
  if (estimate.bubble_s > 0)
    shares.push_back(tr("{} s in the pipeline's bubble", format_figure(estimate.bubble_s)));
  const auto rate = [](double value) {
    return value < 100 ? format_figure(value) : fmt::format("{:.0f}", value);
  };
  const double each = estimate.tokens_per_s / (1.0 * step.tensor * step.pipeline * step.data);
  section.bullets = {
      {tr("Communication takes {} s, of which {} is exposed", format_figure(estimate.communication_s),
          format_percent(estimate.exposed_s / estimate.communication_s))},
      {tr("The step takes at least {} s: {}", format_figure(estimate.step_s), join(shares))},
      {limit_of(estimate)},
      {tr("That allows at most {} tokens/s, or {} for each rank", rate(estimate.tokens_per_s), rate(each))}};
  section.remarks = {
      tr("It assumes {} of {} tokens on each replica, and that FSDP gathers and scatters for each. The "
         "products wait for "
         "tensor and expert traffic, and hide the rest at the cost that was measured. Attention's scores, "
         "the embeddings, "
         "recomputation, the optimizer and input are left out, so a real job is slower.",
         tr_n(static_cast<std::size_t>(step.microbatches), "{} microbatch", "{} microbatches"), step.tokens)};
  if (!(estimate.tflops > 0))
    section.remarks.push_back(tr("No products ran, so they count as taking no time."));
  if (step.divisor > 1) {
    section.remarks.push_back(
        tr("The sizes were 1/{} of the job's, and the times are scaled up in proportion. Larger "
           "messages travel faster, so here the figure is no bound.",
           step.divisor));
  }
  return section;
}

}  // namespace

std::vector<Section> workload_sections(const Report& report) {
  std::vector<Section> sections;
  for (const StepEstimate& estimate : estimate_steps(report))
    sections.insert(sections.end(), {pattern_section(estimate), step_section(estimate)});
  return sections;
}

}  // namespace shakedown
