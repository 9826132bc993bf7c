#include "analysis/judge/tuning.h"

namespace shakedown {
namespace {

using Launches = std::vector<const TuningLaunch*>;

LaunchTimes mean_times(const Launches& launches) {
  LaunchTimes mean;
  for (const TuningLaunch* launch : launches) {
    for (const auto& [point, time_us] : launch->times)
      mean[point] += time_us / static_cast<double>(launches.size());
  }
  return mean;
}

double widest_gap(const Launches& launches) {
  double widest = 0;
  for (const TuningLaunch* one : launches) {
    for (const TuningLaunch* other : launches)
      widest = std::fmax(widest, gain_over(one->times, other->times));
  }
  return widest;
}

}  // namespace

TuningOutcome conclude_tuning(const std::vector<TuningLaunch>& launches) {
  TuningOutcome outcome;
  Launches defaults;
  Launches repeats;
  for (const TuningLaunch& launch : launches) {
    if (!launch.variant.starts_with(tuned_prefix)) {
      defaults.push_back(&launch);
    } else if (launch.label.empty()) {
      outcome.tried.push_back({&launch, gain_over(launches[0].times, launch.times)});
    } else {
      repeats.push_back(&launch);
    }
  }
  if (repeats.empty()) return outcome;
  outcome.best = repeats[0];
  const auto is_whole = [&](const TuningLaunch* launch) {
    return launch->trouble.empty() && launch->times.size() == launches[0].times.size();
  };
  if (repeats.size() < 2 || defaults.size() < 3 || !std::ranges::all_of(repeats, is_whole) ||
      !std::ranges::all_of(defaults, is_whole))
    return outcome;
  const LaunchTimes before = mean_times({defaults.begin() + 1, defaults.end()});
  const LaunchTimes after = mean_times(repeats);
  outcome.gain = gain_over(before, after);
  outcome.noise = std::max(widest_gap(defaults), widest_gap(repeats));
  for (const auto& [point, time_us] : after) {
    if (const double loss = before.contains(point) ? time_us / before.at(point) - 1 : unknown;
        !(loss <= outcome.worst_loss))
      std::tie(outcome.worst_loss, outcome.worst_at) = std::pair(loss, point);
  }
  outcome.is_worth_it = outcome.gain > std::max(least_tuning_gain, 2 * outcome.noise);
  return outcome;
}

}  // namespace shakedown
