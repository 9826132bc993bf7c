#pragma once

#include "analysis/model/judgement.h"

namespace shakedown {

/// One level or one batch size, on one GPU.
struct SweepStep {
  const Result* result = nullptr;
  const Group* group = nullptr;
  double value = unknown;
  Status status = Status::skip;
};

/// The concurrency or batch results of one GPU in one run and variant, in the order that they ran.
struct GpuSweep {
  /// "node7 GPU 3 mps_on", or the file's name.
  std::string name;
  std::vector<SweepStep> steps;

  [[nodiscard]] std::vector<SweepStep> sound_steps() const;
  /// The fastest sound step, of which there must be one.
  [[nodiscard]] const SweepStep& best() const;
  /// The rate of one process; unknown if that level is absent or crashed.
  [[nodiscard]] double single() const;
};

std::vector<GpuSweep> gpu_sweeps(const std::vector<Result>& results, Role role);

/// Sets the scale of the concurrency levels, and the efficiency of parallel training against one GPU.
void add_training_scaling(std::vector<Result>& results);

}  // namespace shakedown
