#pragma once

#include "bench/training/trainer.h"
#include "lib/device/devices.h"
#include "lib/runner/program.h"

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

/// What the user asked of train_scaling. Whatever is empty takes a default by the mode and the cluster.
struct TrainSweep {
  struct BatchChoice {
    int batch = 0;
    int epochs = 0;
  };

  enum class Device { automatic, gpu, cpu };

  Tests modes;
  Device device = Device::automatic;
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

/// Expands a sweep for a cluster. With no GPU, and in a rehearsal, the defaults are smaller.
Plan plan_training(const TrainSweep& sweep, const Cluster& cluster);

/// Which of the ranks that share its CPUs a rank is.
struct OwnCpus {
  std::size_t neighbour = 0;
  std::size_t neighbours = 1;
};
SHAKEDOWN_DECLARE_JSON(OwnCpus);

Json run_training(const Job& job, JobContext& context);
Json run_concurrency(const Job& job, JobContext& context);

Program training_program();

}  // namespace shakedown
