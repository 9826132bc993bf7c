#pragma once

#include <vector>

#include "lib/results/ledger.h"

namespace shakedown {

/// The groups of ranks for a spare round of --locate or --all-pairs; none if the search is over. It looks
/// only at earlier rounds, so a resumed run makes the same choices.
std::vector<std::vector<int>> search_round(const Ledger& ledger, const Block& block, std::size_t round);

}  // namespace shakedown
