#pragma once

#include "bench/collectives/checked_operation.h"
#include "lib/plan/job_step.h"

// How a workload's cases go beyond the measuring loop.

namespace shakedown {

/// Among a case's parameters: the size of the products to run beside it.
inline constexpr const char* overlap_key = "product_size";

/// How long each phase of these measurements lasts.
inline constexpr double workload_phase_s = 0.5;

struct JoinedJob {
  CollectiveBackend& backend;
  JobContext& context;
  const Job& job;
};

/// Times `operation` beside matrix products, and those with and without it. `alone` is its sample, to which
/// any wrong values are added.
Notes measure_overlap(const JoinedJob& joined, const CheckedOperation& operation, ProductLoadMaker make_load,
                      Sample& alone);

/// One layer's traffic and one stage's hand-overs, with every pattern at once on a communicator of its own.
Sample measure_layer(const JoinedJob& joined);

inline DataType type_of(const JobPattern& pattern) {
  return pattern.element_bytes == 1   ? DataType::uint8
         : pattern.element_bytes == 2 ? DataType::bfloat16
                                      : DataType::float32;
}

}  // namespace shakedown
