#pragma once

#include "analysis/decide/assess.h"

namespace shakedown {

/// Takes each retest among the runs in turn, lets it close the faults that it can, and keeps a record of the
/// attempts.
void apply_retests(Inputs& inputs, JudgeOptions options);

/// Gives those who took part in the attempt the outcomes that they have in the report.
void note_outcomes(Attempt& attempt, const Report& report);

/// Takes out of `earlier`, which `before` has judged, the evidence of the faults that `retest` closes and
/// whatever else it has measured again. That spoils `before`.
void close_faults(const std::vector<Result>& retest, std::vector<Run>& earlier, const Report& before);

}  // namespace shakedown
