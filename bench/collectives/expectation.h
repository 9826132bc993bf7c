#pragma once

#include "bench/collectives/pattern.h"
#include "lib/model/collective.h"

namespace shakedown {

/// What one rank puts into a collective, and what it must get out.
struct Expectation {
  Pattern input;
  Pattern output;
};

/// Broadcast's root is rank 0, and sendrecv shifts by one around the ring. `seed` is the group's.
Expectation expectation_of(Collective collective, DataType type, const Geometry& geometry, int rank,
                           int ranks, std::uint64_t seed);

}  // namespace shakedown
