#pragma once

#include "analysis/diagnose/blame/pair_sets.h"

namespace shakedown {

/// Healthy clusters show steady differences of up to a tenth in one collective and none in the next. This
/// drops each loss so small that most other sets of the same shape do not show. `blames` has one for each
/// set.
void drop_uncorroborated(const std::vector<PairSet>& sets, std::vector<Blame>& blames);

/// Whether other sets have a vote on a small loss in this one.
bool needs_corroboration(const std::vector<PairSet>& sets, const PairSet& set);
/// A loss that is safely too large for such a vote.
inline constexpr double least_uncorroborated_loss = 0.15;

}  // namespace shakedown
