#pragma once

#include "analysis/report.h"

namespace shakedown {

/// What a retest must show before it takes the place of a result that went wrong. Otherwise an easier run
/// would clear a fault that is still there.
struct Demand {
  /// The size at which it went wrong.
  std::uint64_t bytes = 0;
  /// A figure with no size will not do.
  bool sized = false;
  /// Its data must have been checked.
  bool checked = false;
  /// Those under which it missed a limit that follows them.
  std::optional<Conditions> conditions;
  /// Where no limit judges it, the figure from which it is like the others again.
  double least = unknown;

  [[nodiscard]] bool is_met_by(const Run& run, const Measurement& measurement, const Group& group) const;
};

std::map<const Group*, Demand> demands_of(const Report& report);

/// The hosts that a finding keeps from passing.
std::set<std::string> withheld_hosts(const Report& report);

/// Takes out of `earlier`, which `before` has judged, what the retest has measured again. That spoils
/// `before`.
void supersede_with(const std::vector<Run>& retest_runs, std::vector<Run>& earlier, const Report& before);

}  // namespace shakedown
