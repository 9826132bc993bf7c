#pragma once

#include "analysis/judge/fabric.h"
#include "analysis/report.h"

namespace shakedown {

/// Judges every group of a case against the profile, and returns the worst.
Result judge_case(const Run& run, const Measurement& measurement, const std::optional<Profile>& profile,
                  const Fabric& fabric);

/// Whether the value lies further above the hard bound than rounding and the way it was timed can explain.
bool exceeds_hard_bound(const Result& result);

/// The same result by its usual statistic, if a limit had it judged at a small size.
std::optional<Result> at_full_size(const Result& result);

}  // namespace shakedown
