#pragma once

#include "lib/model/profile/profile.h"

// The profiles that follow from the hardware catalogue. docs/hardware.md gives the rules.

namespace shakedown {

/// Ends the name of the profile for a board of four GPUs.
inline constexpr const char* four_gpu_suffix = "-x4";

Strings gpu_profile_names();

/// The built-in profile whose limits `add_gpu_limits` is to extend.
std::string base_profile_of(const GpuModel& model);
void add_gpu_limits(Profile& base, const GpuModel& model);

/// The entry behind one of `gpu_profile_names()`. Throws at any other name.
GpuModel gpu_model_named(const std::string& profile);

}  // namespace shakedown
