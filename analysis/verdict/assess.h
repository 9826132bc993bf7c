#pragma once

#include "analysis/judge/judge.h"

namespace shakedown {

/// An earlier run to compare with.
struct Baseline {
  /// Empty if it is the only one.
  std::string name;
  Inputs inputs;
};

/// The whole judgement: results, findings, each host's verdict and the cluster's. A pure function of what was
/// stored. The report points into `inputs`.
Report assess(const Inputs& inputs, const JudgeOptions& options, const std::vector<Baseline>& baselines = {});

}  // namespace shakedown
