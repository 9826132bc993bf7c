#include <algorithm>
#include <cmath>
#include <map>

#include "lib/core/statistics.h"
#include "lib/plan/blame.h"

namespace shakedown {
namespace {

/// Within this much of typical, a single result is never called slow, however quiet the fleet.
constexpr double least_shortfall = 0.10;
/// However restless the laps, a result below about a fifth of typical is slow.
constexpr double max_noise_allowance = 1.5;

/// A figure from the healthy part of the fleet, even if that is the smaller part.
double healthy_anchor(const std::vector<PairResult>& results, const std::vector<double>& sorted_logs) {
  std::map<int, double> best;
  for (const PairResult& result : results) {
    for (const int host : {result.first, result.second}) best[host] = std::max(best[host], result.value);
  }
  std::vector<double> bests;
  bests.reserve(best.size());
  for (const auto& [host, value] : best) bests.push_back(value);
  return std::max(sorted_logs[sorted_logs.size() * 3 / 4], std::log(median(bests)));
}

}  // namespace

PeerLevel peer_level_of(const std::vector<PairResult>& results) {
  std::vector<double> logs;
  for (const PairResult& result : results)
    if (result.value > 0) logs.push_back(std::log(result.value));
  if (logs.empty()) return {};
  std::ranges::sort(logs);
  // Enough deviations that noise should not reach the cut even once among this many results.
  const double deviations = std::max(4.0, 1 + std::sqrt(2 * std::log(static_cast<double>(logs.size()))));
  const double least = -std::log(1 - least_shortfall);
  // Grow the healthy set down from the top. It spreads over a noisy fleet, and stops at a real gap.
  double cut = std::min(healthy_anchor(results, logs), logs.back()) - 1.5 * least;
  double centre = 0;
  for (int pass = 0; pass < 20; ++pass) {
    const std::vector<double> healthy(std::lower_bound(logs.begin(), logs.end(), cut), logs.end());
    centre = median(healthy);
    // A few results can agree by luck. Their own laps show the noise whatever their number.
    std::vector<double> noises;
    for (const PairResult& result : results) {
      if (result.value > 0 && std::log(result.value) >= cut) {
        noises.push_back(std::isfinite(result.noise) ? result.noise : 0);
      }
    }
    cut = centre - std::max({least, deviations * robust_deviation(healthy),
                             std::min(3 * median(noises), max_noise_allowance)});
  }
  return {std::exp(centre), std::exp(cut)};
}

}  // namespace shakedown
