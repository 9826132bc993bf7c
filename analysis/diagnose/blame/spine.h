#pragma once

#include "analysis/diagnose/blame/pair_sets.h"

// How thin the spine is, beside how thin it was meant to be.

namespace shakedown {

struct SpineVerdict {
  /// Of the speed under a leaf to that across the spine.
  double ratio = 1;
  bool too_thin = false;
  /// The profile gives the design.
  bool stated = false;
  /// The design, and where it comes from, as a further sentence.
  Message basis;
};

/// `leaves` has the hosts of each, and is empty if there is no topology.
SpineVerdict judge_spine(const Report& report, double ratio, const std::vector<std::vector<int>>& leaves);

/// Adds `oversubscribed`, unless the ratio is too small to speak of.
void report_thin_spine(Report& report, const PairSet& set, const SpineVerdict& verdict,
                       const Message& evidence, const std::vector<std::vector<int>>& leaves);

/// Keeps the set's figures for the spine and the bisection, if they say more than those so far.
void measure_spine(FabricEvidence& state, const PairSet& set, const Blame& blame);

}  // namespace shakedown
