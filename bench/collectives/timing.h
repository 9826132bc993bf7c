// How many operations of one size are timed.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/collectives/backend.h"

namespace shakedown {

inline constexpr std::uint32_t min_iterations = 3;
/// A time stamp between two operations can cost 15 us, which must stay under 1% of a lap.
inline constexpr double min_lap_s = 2e-3;

/// Operations that were queued back to back.
struct Timing {
  std::uint64_t iterations = 0;
  double seconds = 0;
  /// The seconds of one operation in each lap; none if they were too short to have several.
  std::vector<double> laps_s;

  [[nodiscard]] double each_s() const { return seconds / static_cast<double>(iterations); }
  void add(const Timing& more);
};

/// How many operations a reading should rest on in all, given those that were timed `so_far`, each of which
/// takes about `each_s`. One that is not to `settle` fills the budget.
std::uint32_t iterations_needed(const Timing& so_far, double each_s, double budget_s, bool settle);

/// Whether a figure is so close to its limit that noise could decide the verdict. No limit is 0.
bool is_near_its_limit(double figure, double limit);

}  // namespace shakedown
