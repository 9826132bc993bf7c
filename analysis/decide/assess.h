#pragma once

#include "analysis/judge/judge.h"
#include "analysis/model/report.h"

namespace shakedown {

struct EarlierRuns {
  std::vector<Baseline> baselines;
  /// Oldest first.
  std::vector<Inputs> history;
};

/// Runs the stages in their order. It is a pure function of what was stored, and the report points into
/// `inputs`.
Report assess(const Inputs& inputs, const JudgeOptions& options, const EarlierRuns& earlier = {});

/// Each host's status and action, and the cluster's, from the faults and the gaps.
Decision decide(const Judgement& judgement, const Diagnosis& diagnosis, const JudgeOptions& options);

}  // namespace shakedown
