#pragma once

#include "lib/runner/worker/job.h"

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

struct StepTime {
  double total_s = 0;
  /// From the end of the backward pass until the last gradient had arrived.
  double exposed_s = 0;
};

/// One replica of the workload, with its buffer and its optimiser.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Back to the first weights and the first batch.
  virtual void restart() = 0;
  /// Returns when the updates are done.
  virtual void train(std::uint64_t steps) = 0;
  /// The sum of the updates' losses since the last call or restart.
  virtual double take_loss() = 0;
  /// The gradient of the next batch, with no update. It adds to the loss, and must be followed by a restart.
  virtual std::vector<float> gradient() = 0;
  /// The fp32 master weights.
  virtual std::vector<float> weights() = 0;
  /// All that it has allocated. It frees nothing on the way, so this is also the peak.
  [[nodiscard]] virtual std::uint64_t memory_bytes() const = 0;
  /// Takes this share of the device's memory in all, as JAX does. Throws if it needs more, or cannot have it.
  virtual void claim_memory(double fraction) = 0;

  /// Collective. From now on, `timed_step` averages the gradients over the job's group.
  virtual void join(const Job& job, JobContext& context) = 0;
  virtual StepTime timed_step() = 0;
  /// Collective.
  virtual void leave() = 0;
};

using GpuTrainerMaker = std::unique_ptr<Trainer> (*)(const Workload&, const std::string& gpu_uuid);

/// Only workers call it, and only a build with CUDA has it.
std::unique_ptr<Trainer> make_gpu_trainer(const Workload& workload, const std::string& gpu_uuid);

/// The same arithmetic on one core, with bf16's rounding where the workload has it.
std::unique_ptr<Trainer> make_cpu_trainer(const Workload& workload);

}  // namespace shakedown
