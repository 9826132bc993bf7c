#pragma once

#include <optional>
#include <string>

#include "analysis/report.h"

namespace shakedown {

struct JudgeOptions {
  std::string profile;
  std::optional<Rails> rails;
  /// Require every part of the profile, and not only those of the programs whose results were given.
  bool complete = false;
};

/// Chooses the profile, and judges every result and run by itself. `assess` makes the verdict of that.
Report judge(const Inputs& inputs, const JudgeOptions& options);

/// One result for each case, with no verdict.
std::vector<Result> judge_cases(const Inputs& inputs, const std::optional<Profile>& profile,
                                const std::optional<Rails>& rails);

}  // namespace shakedown
