#include "lib/model/tuning.h"

#include <algorithm>
#include <cmath>

#include "lib/core/units.h"

namespace shakedown {

double gain_over(const LaunchTimes& defaults, const LaunchTimes& tuned) {
  // Blocks are rounded down to divide among the ranks.
  const auto is_large = [](const auto& time) { return time.first.second > mib / 2; };
  const bool has_large = std::ranges::any_of(defaults, is_large);
  double logarithms = 0;
  double count = 0;
  for (const auto& time : defaults) {
    if (!tuned.contains(time.first)) return unknown;
    if (has_large && !is_large(time)) continue;
    logarithms += std::log(time.second / tuned.at(time.first));
    ++count;
  }
  return std::exp(logarithms / count) - 1;
}

}  // namespace shakedown
