#pragma once

#include <optional>

#include "bench/training/train_case.h"
#include "lib/core/options.h"

namespace shakedown {

/// What the user asked of train_scaling. Whatever is empty takes a default that depends on the mode and the
/// cluster.
struct TrainSweep {
  struct BatchChoice {
    int batch = 0;
    int epochs = 0;
  };

  Strings modes;
  std::string device = "auto";
  std::optional<int> width;
  std::optional<int> depth;
  std::optional<int> samples;
  std::optional<int> batch;
  std::optional<double> duration_s;
  std::vector<int> levels{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  std::vector<bool> mps{false};
  std::vector<BatchChoice> batches{{64, 4}, {512, 2}, {2048, 1}};
  std::vector<int> nodes;
  std::vector<int> gpus;
  /// For node_check, where a rank with no GPU fails its own host and does not stop the launch.
  bool hosts_may_lack_gpus = false;
  /// The settings that all cases share.
  TrainCase settings;

  /// Bound to this object.
  Options options();
};

}  // namespace shakedown
