#pragma once

#include "analysis/judge/fabric.h"
#include "analysis/model/judgement.h"

namespace shakedown {

/// The figure that one limit asks of one result, and how far an outcome against it can be trusted.
struct Threshold {
  double value = unknown;
  /// How it was reached, such as "70% of the ceiling"; empty for a figure as written.
  Messages basis;
  /// With `pass_doubt`, a result passes only from here up.
  double sure_pass = 0;
  Message pass_doubt;
  /// With `miss_doubt`, a result fails only below this.
  double sure_fail = 0;
  Message miss_doubt;
  /// As a limit's.
  bool floor = false;
};

/// A limit applies as written unless it follows the run. `result` has its conditions and its point.
Threshold threshold_for(const Limit& limit, const Result& result, const Profile& profile,
                        const Fabric& fabric);

/// Whether an RDMA test ran in host memory; nothing if the input does not say.
std::optional<bool> in_host_memory(const Result& result);

/// The ceiling of a collective, or of an RDMA bandwidth on one rail.
Ceiling ceiling_for(const Measurement& measurement, const NodeLinks& links);

/// What a healthy machine gives with these links at large sizes; unknown for other tests.
double healthy_for(const Measurement& measurement, const NodeLinks& links);

/// The size at which a healthy machine would give the result's statistic; 0 where the input has no sizes.
std::uint64_t judged_size(const Result& result);

}  // namespace shakedown
