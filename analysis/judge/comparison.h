#pragma once

#include <vector>

#include "analysis/model/report.h"

// Results set beside each other.

namespace shakedown {

/// Scale factors and efficiency, across GPUs per node and across nodes.
void add_scaling(std::vector<Result>& results);

/// Each variant against `reference`, case by case.
void compare_variants(std::vector<Result>& results, const std::string& reference);

/// Each result against the same case in an earlier run, with a finding for each that changed or is gone.
/// `name` tells it from other baselines, if there are any.
void compare_with_baseline(Report& report, const std::vector<Result>& baseline, const std::string& name);
std::optional<Comparison> worst_against_baseline(const Result& result);

Message name_of(Comparison::Outcome outcome);

/// "0.81x, worse (noise 1.4%)".
Message describe(const Comparison& comparison);

}  // namespace shakedown
