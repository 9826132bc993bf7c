#pragma once

#include <vector>

#include "lib/plan/blame.h"
#include "lib/plan/tiling.h"

namespace shakedown {

/// The most rounds that `next_search_round` is given, whatever the number of hosts.
inline constexpr std::size_t max_retest_rounds = 8;

/// Up to three rounds of disjoint pairs: neighbours, distant hosts, and partners not yet met.
std::vector<Round> opening_rounds(int hosts);

/// The next round of a search, or none if the results are conclusive. A host with a slow result meets healthy
/// partners until it has met five, a slow pair that no host explains is measured three times, and a small
/// fleet goes on until its noise is known. The rest are paired too, so every round loads the fabric alike.
Round next_search_round(int hosts, const std::vector<PairResult>& results);

/// Disjoint pairs to search for a faulty GPU or rail: suspect hosts with healthy partners, and suspect links.
Round narrowing_pairs(int hosts, const std::vector<PairResult>& results);

}  // namespace shakedown
