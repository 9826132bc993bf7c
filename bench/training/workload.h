#pragma once

#include "lib/core/json.h"

namespace shakedown {

/// Where one layer's parameters lie in the flat array of all of them.
struct Layer {
  /// A row of weights has `inputs` numbers, of which those from `fan_in` on are padding and stay zero.
  int inputs = 0;
  int fan_in = 0;
  int outputs = 0;
  std::size_t weights = 0;
  std::size_t biases = 0;

  [[nodiscard]] std::size_t weight_count() const {
    return static_cast<std::size_t>(inputs) * static_cast<std::size_t>(outputs);
  }
};

/// A PPO update of an actor-critic MLP.
struct Workload {
  int inputs = 572;
  /// A multiple of 8.
  int width = 512;
  /// Hidden layers.
  int depth = 2;
  int samples = 100'000;
  int batch = 512;
  bool bf16 = true;
  bool graph = true;
  std::uint64_t seed = 1;
  /// Replicas share the seed of the weights, and each has a buffer of its own.
  std::uint64_t replica = 0;

  [[nodiscard]] std::uint64_t buffer_seed() const { return seed + 16 * (replica + 1); }
  /// Every weight matrix comes first, and then every bias.
  [[nodiscard]] std::vector<Layer> layers() const;
  /// A multiple of 8.
  [[nodiscard]] std::size_t parameter_count() const;
  /// 3e-4 up to the default width. Adam's steps add up over a row, so a wider one takes smaller ones.
  [[nodiscard]] float learning_rate() const;
  /// Of the matrix products of one update, without padding.
  [[nodiscard]] double flops_per_step() const;
};
SHAKEDOWN_DECLARE_JSON(Workload);

}  // namespace shakedown
