// What nccl_matrix --tune and analyze must agree on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace shakedown {

/// Begins the name of each variant that changes the site's settings.
inline constexpr std::string_view tuned_prefix = "tuned_";
/// Begins the label of each case that is measured again.
inline constexpr std::string_view repeat_label = "repeat ";
/// A smaller gain is not worth a setting.
inline constexpr double least_tuning_gain = 0.03;

/// Microseconds in one launch, by collective and size.
using LaunchTimes = std::map<std::pair<std::string, std::uint64_t>, double>;

/// How much faster `tuned` is, as a share: the geometric mean over the sizes from 1 MiB, or over all if none
/// is so large. Unknown if it lacks one of them.
double gain_over(const LaunchTimes& defaults, const LaunchTimes& tuned);

}  // namespace shakedown
