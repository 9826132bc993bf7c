#pragma once

#include "analysis/model/report.h"

namespace shakedown {

/// What a retest must show before it takes the place of a result that went wrong. Otherwise an easier run
/// would clear a fault that is still there.
struct RetestCondition {
  /// The size at which it went wrong.
  std::uint64_t bytes = 0;
  /// A sweep that begins above it will not do.
  bool just_there = false;
  /// Nor will a figure with no size.
  bool sized = false;
  /// Its data must have been checked.
  bool checked = false;
  /// Those under which it failed, where easier ones could hide the fault.
  std::optional<Conditions> conditions;
  /// Where no limit judges it, the figure from which it is like the others again.
  double least = unknown;

  /// Where NCCL fell back to a slow transport, the figure from which a run with no log of it is believed.
  double least_unlogged = unknown;

  /// What the group lacks, worded to follow "the retest"; empty if nothing.
  [[nodiscard]] Message lack_of(const Run& run, const Measurement& measurement, const Group& group) const;
};

std::map<const Group*, RetestCondition> demands_of(const Report& report);

/// Takes out of `earlier`, which `before` has judged, what the retest has measured again. That spoils
/// `before`.
void supersede_with(const std::vector<Run>& retest_runs, std::vector<Run>& earlier, const Report& before);

}  // namespace shakedown
