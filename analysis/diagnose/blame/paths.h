#pragma once

#include "analysis/diagnose/blame/pair_sets.h"

namespace shakedown {

enum class Routing { not_known, fixed, adaptive };
/// Fixed if the inputs hold the switches' tables, and nothing says that packets leave them.
Routing routing_of(const Judgement& judgement);

/// Sets the layout, and each pair's cables where the routing is fixed.
void place_pairs(PairSet& set, const Judgement& judgement);

/// What can be said of the cables between two hosts, as a further sentence. Empty if they share a leaf.
Message path_remark(const Judgement& judgement, const PairSet& set, int first, int second);

}  // namespace shakedown
