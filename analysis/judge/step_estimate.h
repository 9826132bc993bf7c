#pragma once

#include "analysis/model/judgement.h"

// What a workload's figures mean for one training step. docs/workloads.md gives the formulas. It bears on no
// verdict.

namespace shakedown {

/// One pattern, by its slowest group.
struct PatternCost {
  const JobPattern* pattern = nullptr;
  const Result* result = nullptr;
  /// Of one operation at the size that was measured; unknown unless every group was sound.
  double time_s = unknown;
  /// How many times as long it takes beside the products, and they beside it.
  double slowed = unknown;
  double slows_products = unknown;
  /// In a whole step at full size: its time alone, and what it adds to that of the products.
  double step_s = unknown;
  double exposed_s = unknown;
};

struct StepEstimate {
  const Run* run = nullptr;
  std::vector<PatternCost> costs;
  /// One layer's traffic, at the sizes that were measured.
  double together_s = unknown;
  double in_turn_s = unknown;

  /// Of the slowest GPU. With no products it is unknown, and they count as taking no time.
  double tflops = unknown;
  /// These are unknown unless every pattern has a time.
  double step_s = unknown;
  double products_s = unknown;
  double communication_s = unknown;
  double exposed_s = unknown;
  double bubble_s = unknown;
  double tokens_per_s = unknown;
  /// The one that is most exposed.
  std::size_t costliest = 0;

  /// "products", "bubble" or a pattern's name: the largest share of the step. Empty if there is no estimate.
  [[nodiscard]] std::string limiting_part() const;
};

/// One for each run of a workload that retests have left a pattern of.
std::vector<StepEstimate> estimate_steps(const Judgement& judgement);

}  // namespace shakedown
