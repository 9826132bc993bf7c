#pragma once

#include "analysis/model/report.h"

namespace shakedown {

/// One reason why the cluster cannot be accepted yet.
struct Blocker {
  Message text;
  Message next_step;
  /// Null for a gap.
  const Fault* fault = nullptr;
};

/// The faults, the worst first, and then the gaps. None for a PASS.
std::vector<Blocker> blockers_of(const Report& report);

/// To rank results by: how many times too large or too small its figure is, as a logarithm.
double size_of_miss(const Result* result);

}  // namespace shakedown
