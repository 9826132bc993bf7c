#pragma once

#include <span>
#include <vector>

namespace shakedown {

/// Unknown for no values.
double median(std::vector<double> values);

/// The sample standard deviation over the mean; unknown for fewer than two values.
double relative_deviation(std::span<const double> values);

/// An estimate of the standard deviation that outliers do not move: 1.4826 median absolute deviations.
double robust_deviation(const std::vector<double>& values);

}  // namespace shakedown
