#pragma once

#include "analysis/diagnose/blame/pair_sets.h"
#include "analysis/diagnose/findings.h"

// How thin the spine is, beside how thin it was meant to be.

namespace shakedown {

struct SpineVerdict {
  /// Of the speed under a leaf to that across the spine.
  double ratio = 1;
  bool too_thin = false;
  /// The profile gives the design.
  bool stated = false;
  /// Nothing but the speeds shows that it is the spine, or that it is built so.
  bool guessed = false;
  /// The design, and where it comes from, as a further sentence.
  Message basis;
};

/// `leaves` has the hosts of each, and is empty if there is no topology.
SpineVerdict judge_spine(const Judgement& judgement, double ratio,
                         const std::vector<std::vector<int>>& leaves);

/// Adds `oversubscribed`, unless the ratio is too small to speak of. `finding` has the evidence, and its
/// message says what that is.
void report_thin_spine(const PairSet& set, const SpineVerdict& verdict, Finding finding,
                       const std::vector<std::vector<int>>& leaves, Findings& found);

/// Keeps the set's figures for the spine and the bisection, if they say more than those so far.
void measure_spine(FabricEvidence& state, const PairSet& set, const Blame& blame);

}  // namespace shakedown
