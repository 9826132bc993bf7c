#pragma once

#include <map>

#include "bench/training/workload.h"
#include "lib/core/text.h"

namespace shakedown {

/// The parameters of a training case, as stored in the plan.
struct TrainCase {
  Workload workload;
  bool on_gpu = true;
  double duration_s = 0;
  /// For batch.
  int epochs = 0;

  // For concurrency.
  int level = 0;
  bool mps = false;
  /// 0 for only what is needed.
  double memory_fraction = 0;
  /// In place of the workload.
  std::string command;
  std::string rate_pattern;
  double warmup_share = 0.2;
  /// The user's own fields for results.json.
  Json metadata;
};
SHAKEDOWN_DECLARE_JSON(TrainCase);

}  // namespace shakedown
