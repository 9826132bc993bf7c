#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "lib/core/statistics.h"
#include "lib/plan/blame.h"

namespace shakedown {
namespace {

/// Within this much of typical, a single result is never called slow, however quiet the fleet.
constexpr double least_shortfall = 0.10;
/// However restless the laps, a result below about a fifth of typical is slow.
constexpr double max_noise_allowance = 1.5;

/// `noises` are the deviations between the laps of each of `values`, or none.
PeerLevel level_from(const std::vector<double>& values, const std::vector<double>& noises, double least_loss,
                     double least_anchor = 0) {
  std::vector<std::pair<double, double>> sorted;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double noise = index < noises.size() && std::isfinite(noises[index]) ? noises[index] : 0;
    if (values[index] > 0) sorted.emplace_back(std::log(values[index]), noise);
  }
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  // Enough deviations that noise should not reach the cut even once among this many results.
  const double deviations = std::max(4.0, 1 + std::sqrt(2 * std::log(static_cast<double>(sorted.size()))));
  const double least = -std::log(1 - least_loss);
  // Grow the healthy set down from a figure of the healthy part of the fleet, even if that is the smaller
  // part. It spreads over a noisy fleet, and stops at a real gap.
  const double anchor = std::max(sorted[sorted.size() * 3 / 4].first, std::log(least_anchor));
  double cut = std::min(anchor, sorted.back().first) - 1.5 * least;
  double centre = 0;
  std::ptrdiff_t count = 0;
  for (int pass = 0; pass < 20; ++pass) {
    const auto first = std::ranges::lower_bound(sorted, std::pair(cut, 0.0));
    if (sorted.end() - first == count) break;
    count = sorted.end() - first;
    std::vector<double> healthy;
    // A few results can agree by luck. Their own laps show the noise whatever their number.
    std::vector<double> laps;
    for (const auto& [log, noise] : std::span(first, sorted.end())) {
      healthy.push_back(log);
      laps.push_back(noise);
    }
    centre = median(healthy);
    cut = centre - std::max({least, deviations * robust_deviation(healthy),
                             std::min(3 * median(laps), max_noise_allowance)});
  }
  return {std::exp(centre), std::exp(cut)};
}

}  // namespace

PeerLevel peer_level_of(const std::vector<PairResult>& results) {
  std::vector<double> values;
  std::vector<double> noises;
  std::map<int, double> best;
  for (const PairResult& result : results) {
    values.push_back(result.value);
    noises.push_back(result.noise);
    for (const int host : {result.first, result.second}) best[host] = std::max(best[host], result.value);
  }
  std::vector<double> bests;
  bests.reserve(best.size());
  for (const auto& [host, value] : best) bests.push_back(value);
  return level_from(values, noises, least_shortfall, median(bests));
}

PeerLevel peer_level_of(const std::vector<double>& values, double least_loss) {
  return level_from(values, {}, least_loss);
}

}  // namespace shakedown
