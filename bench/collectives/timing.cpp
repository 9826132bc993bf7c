#include "bench/collectives/timing.h"

#include <algorithm>
#include <cmath>

#include "lib/core/statistics.h"

namespace shakedown {

void Timing::add(const Timing& more) {
  iterations += more.iterations;
  seconds += more.seconds;
  laps_s.insert(laps_s.end(), more.laps_s.begin(), more.laps_s.end());
}

std::uint32_t iterations_needed(const Timing& so_far, double each_s, double budget_s, bool settle) {
  constexpr double max_iterations = 2000;
  // Enough for five laps, and the standard error at which their mean is steady. Each rank estimates that
  // from few laps and the worst estimate counts, so the true error is mostly half of it.
  constexpr double least_s = 6 * min_lap_s;
  constexpr double steady = 0.02;
  double wanted = budget_s / each_s;
  if (settle) {
    const auto laps = static_cast<double>(so_far.laps_s.size());
    const double error = laps < 2 ? 0 : relative_deviation(so_far.laps_s) / std::sqrt(laps);
    wanted = std::min(wanted, std::max(least_s / each_s,
                                       static_cast<double>(so_far.iterations) * std::pow(error / steady, 2)));
  }
  return static_cast<std::uint32_t>(std::min(wanted, max_iterations));
}

bool is_near_its_limit(double figure, double limit) { return std::abs(figure - limit) < 0.05 * limit; }

}  // namespace shakedown
