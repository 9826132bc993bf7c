#pragma once

#include "analysis/judge/fabric.h"
#include "analysis/model/judgement.h"

namespace shakedown {

/// What a case is judged by.
struct Standard {
  const std::optional<Profile>& profile;
  const Fabric& fabric;
  /// The GPU that it ran on, if the profile was picked for another.
  std::string other_gpu;
  /// Another process had the GPUs too.
  bool in_use = false;
};

/// Judges every group of a case, and returns the worst.
Result judge_case(const Run& run, const Measurement& measurement, const Standard& standard);

/// Whether the value lies further above the hard bound than rounding and the way it was timed can explain.
bool exceeds_hard_bound(const Result& result);

/// The same result by its usual statistic, if a limit had it judged at a small size.
std::optional<Result> at_full_size(const Result& result);

/// What one group's result calls for, on the host that turns out to be at fault.
Action remedy_for(const Result& result);

/// Whether the hardware could never meet the result's limit.
bool unreachable(const Result& result);
/// Whether another run could well have passed.
bool marginal(const Result& result);
/// Whether NCCL used the network between nodes that NVLink joins.
bool passed_nvlink_by(const Result& result);
/// Whether an allreduce that missed is about what healthy GPUs give with NVLS off.
bool like_nvls_off(const Result& result);

/// Judges node_check's count of GPUs, their identity, and its count of rails. Leaves other results alone.
void apply_hardware(Result& result, const Profile& profile, const std::optional<Rails>& stated);

/// Ports that are down or slow on every host are not rails, so only the profile can tell that some are
/// missing. Returns the complaint, or nothing. A profile that was picked automatically does not know the
/// design, and accepts fewer rails if they divide the GPUs evenly and too few are down to make up the rest.
std::optional<Message> too_few_rails(const Run& run, const Profile& profile,
                                     const std::optional<Rails>& stated);

}  // namespace shakedown
