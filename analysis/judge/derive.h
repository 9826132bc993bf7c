#pragma once

#include <string>

#include "analysis/judge/judge.h"

namespace shakedown {

/// A profile that requires every case of a known-good run to come within `tolerance` of it. Throws if any
/// case failed, is unfinished or collapses, since the profile would then accept that fault.
Profile derive_profile(const Inputs& inputs, const std::string& name, double tolerance);

}  // namespace shakedown
