#pragma once

#include <vector>

#include "lib/plan/blame.h"
#include "lib/plan/tiling.h"

namespace shakedown {

/// Whether there are pairs both under a leaf and across the spine.
bool shapes_the_pairs(const LeafMap& layout);

/// `count` rounds of pairs under each leaf, and as many across the spine. One of those loads every leaf's
/// uplinks at once: half of the hosts run with the other half, and the hosts of a leaf with those of many.
std::vector<Round> pairs_by_leaf(const LeafMap& layout, std::size_t count);

/// Groups of `nodes` under a leaf, where they fit, and across leaves. NVLink's `domains` go first if there
/// are any.
std::vector<Round> tile_fabric(const LeafMap& layout, const std::vector<HostGroup>& domains, int nodes);

}  // namespace shakedown
