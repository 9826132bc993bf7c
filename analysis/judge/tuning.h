#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// What a run of nccl_matrix --tune comes to. Gains and losses are shares.
struct TuningOutcome {
  struct Setting {
    const TuningLaunch* launch = nullptr;
    /// In its first launch.
    double gain = unknown;
  };
  std::vector<Setting> tried;
  /// The one that was measured again, if any. The figures below are from those launches alone, since the
  /// first was picked for being good.
  const TuningLaunch* best = nullptr;
  double gain = unknown;
  /// The most by which launches with the same settings differ.
  double noise = unknown;
  /// The most time that it adds to one collective at one size; negative if it adds none.
  double worst_loss = unknown;
  LaunchTimes::key_type worst_at;
  bool is_worth_it = false;
};

/// `launches` are a run's, and not empty.
TuningOutcome conclude_tuning(const std::vector<TuningLaunch>& launches);

}  // namespace shakedown
