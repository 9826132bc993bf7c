#pragma once

#include "lib/core/flags/options.h"

namespace shakedown {

/// A workload: a transformer, and how its training is spread over ranks. docs/workloads.md explains the
/// members.
struct TrainingJob {
  struct Model {
    int layers = 0;
    int hidden = 0;
    int feed_forward = 0;
    int kv_width = 0;
    int vocabulary = 0;
    /// 0 for a dense model.
    int experts = 0;
    int experts_per_token = 1;
  };
  struct Parallel {
    int tensor = 1;
    int pipeline = 1;
    /// 0 for as many as the ranks allow.
    int data = 0;
    int expert = 1;
    bool sequence = false;

    /// Bound to this object.
    Options options();
  };

  std::string name;
  Model model;
  Parallel parallel;
  /// Of a microbatch.
  int tokens = 8192;
  int microbatches = 1;
  int element_bytes = 2;
  int gradient_bytes = 2;

  /// The parameters of one layer's attention, and of one of its feed-forward blocks.
  [[nodiscard]] std::uint64_t attention_parameters() const;
  [[nodiscard]] std::uint64_t block_parameters() const;
  [[nodiscard]] std::uint64_t parameters() const;
  /// bf16 weights, and three copies in fp32.
  [[nodiscard]] std::uint64_t checkpoint_bytes() const { return 14 * parameters(); }
};

/// A built-in name, or a file. Throws an Error that names the file and the line.
TrainingJob load_workload(const std::string& name_or_path);

}  // namespace shakedown
