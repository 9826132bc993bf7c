#pragma once

#include "analysis/report.h"

namespace shakedown {

/// What one group's result calls for, on the host that turns out to be at fault.
Action remedy_for(const Result& result);

/// Whether the hardware could never meet the result's limit.
bool unreachable(const Result& result);
/// Whether another run could well have passed.
bool marginal(const Result& result);
/// Whether an allreduce that missed is about what healthy GPUs give with NVLS off.
bool like_nvls_off(const Result& result);

}  // namespace shakedown
