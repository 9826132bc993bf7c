#pragma once

#include <memory>

#include "bench/training/workload.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

struct StepTime {
  double total_s = 0;
  /// From the end of the backward pass until the last gradient had arrived.
  double exposed_s = 0;
};

/// One replica of the workload, with its buffer and its optimiser.
class Trainer {
 public:
  Trainer() = default;
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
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

using GpuTrainerMaker = std::function<std::unique_ptr<Trainer>(const Workload&, const std::string& gpu_uuid)>;

/// Only workers call it. In a build without CUDA it throws.
std::unique_ptr<Trainer> make_gpu_trainer(const Workload& workload, const std::string& gpu_uuid);

/// The same arithmetic on one core, with bf16's rounding where the workload has it.
std::unique_ptr<Trainer> make_cpu_trainer(const Workload& workload);

}  // namespace shakedown
