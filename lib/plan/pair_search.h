#pragma once

#include <vector>

#include "lib/plan/blame.h"
#include "lib/plan/tiling.h"

namespace shakedown {

/// How many rounds `next_search_round` is given, whatever the number of hosts. A layout takes one for its
/// opening.
std::size_t retest_rounds(const LeafMap& layout = {});

/// Up to three rounds of disjoint pairs: neighbours, distant hosts, and partners not yet met. With a layout,
/// two under each leaf and two across the spine.
std::vector<Round> opening_rounds(int hosts, const LeafMap& layout = {});

/// The next round of a search, or none if the results are conclusive. A host with a slow result meets healthy
/// partners until it has met five, and goes on while the model is in doubt of it. A slow pair that no host
/// explains is measured three times, and a small fleet goes on until its noise is known. The rest are paired
/// too, all under their leaves or all across the spine, so that rounds of one kind load the fabric alike.
Round next_search_round(int hosts, const std::vector<PairResult>& results, const LeafMap& layout = {});

/// Disjoint pairs to search for a faulty GPU or rail: suspect hosts with healthy partners, and suspect links.
Round narrowing_pairs(int hosts, const std::vector<PairResult>& results, const LeafMap& layout = {});

}  // namespace shakedown
