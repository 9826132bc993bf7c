#pragma once

#include "analysis/model/report.h"

namespace shakedown {

/// One reason why the cluster cannot be accepted yet.
struct Blocker {
  /// Who can remove it.
  enum class Party { user, network, hardware };

  Message text;
  Message next_step;
  Party owner = Party::user;
  /// The worst result behind it, if any.
  const Result* result = nullptr;
};

/// In the order to deal with them: what is broken, what is suspect, what can never pass, what is slow, and
/// what is missing. None for a PASS.
std::vector<Blocker> blockers_of(const Report& report);

/// The same for someone outside the project: none stands for others like it, and findings go without their
/// kind.
std::vector<Blocker> all_blockers_of(const Report& report);

/// To rank results by: how many times too large or too small its figure is, as a logarithm.
double size_of_miss(const Result* result);

}  // namespace shakedown
