#include "lib/core/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lib/core/units.h"

namespace shakedown {

double median(std::vector<double> values) {
  if (values.empty()) return unknown;
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : std::midpoint(*std::max_element(values.begin(), upper), *upper);
}

double relative_deviation(std::span<const double> values) {
  if (values.size() < 2) return unknown;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1)) / mean;
}

double robust_deviation(const std::vector<double>& values) {
  const double centre = median(values);
  std::vector<double> distances;
  distances.reserve(values.size());
  for (const double value : values) distances.push_back(std::abs(value - centre));
  return 1.4826 * median(distances);
}

}  // namespace shakedown
