#pragma once

#include <vector>

#include "analysis/model/judgement.h"

// Results set beside each other.

namespace shakedown {

/// A group of `result` against another, at that result's statistic. Only sizes that both measured count,
/// since a longer sweep is not faster.
std::optional<Comparison> compare_groups(const Result& result, const Group& group, const Group& other,
                                         Message against);

/// Adds how each case has changed since the baseline, whose results are `earlier`.
void add_changes(Judgement& judgement, const std::vector<Result>& earlier, const Baseline& baseline);
/// "4% slower on all 108 pairs".
Message describe(const Change& change);

/// Scale factors and efficiency, across GPUs per node and across nodes.
void add_scaling(std::vector<Result>& results);

/// Each variant against `reference`, case by case.
void compare_variants(std::vector<Result>& results, const std::string& reference);

/// Each result against the same case among the baseline's. Returns the cases that only the baseline has.
Strings compare_with_baseline(std::vector<Result>& results, const std::vector<Result>& earlier_results,
                              const Baseline& baseline);

std::optional<Comparison> worst_against_baseline(const Result& result);

Message name_of(Comparison::Outcome outcome);

/// "0.81x, worse (noise 1.4%)".
Message describe(const Comparison& comparison);

}  // namespace shakedown
