#pragma once

#include <cuda_runtime.h>

#include "bench/training/ppo.h"

// The workload's own kernels. An untyped array is bf16 or fp32, as `bf16` says; its rows are multiples of 8.

namespace shakedown {

/// Kept on the GPU, so that one graph serves every step.
struct TrainState {
  /// Gathering copies the first to the second, and Adam advances the first. No kernel reads what it writes.
  std::uint64_t next_step;
  std::uint64_t step;
  double loss;
};

struct ReplayBuffer {
  bool bf16;
  void* observations;
  ppo::Experience* experiences;
  int samples;
  int inputs;
  int row_length;
  int batch;
};

struct Parameters {
  bool bf16;
  float* master;
  /// What the products use. In fp32 it is `master` itself.
  void* working;
  float* gradient;
  float* mean;
  float* square;
  std::size_t count;
  std::size_t first_bias;
};

cudaError_t launch_fill_buffer(const ReplayBuffer& buffer, std::uint64_t seed, cudaStream_t stream);
/// For the `rows` x `row_length` weights from `first` on.
cudaError_t launch_first_weights(const Parameters& parameters, std::uint64_t seed, std::size_t first,
                                 int rows, int row_length, int fan_in, bool last_layer, cudaStream_t stream);
cudaError_t launch_gather(const ReplayBuffer& buffer, TrainState* state, void* batch, cudaStream_t stream);
/// The masked softmax, the three losses, their derivatives by the outputs, and the last bias gradient.
cudaError_t launch_loss(const ReplayBuffer& buffer, TrainState* state, const void* outputs, void* deltas,
                        float* bias_gradient, cudaStream_t stream);
/// Zeroes the deltas of units that were off, and adds each column's sum to the bias gradient.
cudaError_t launch_relu_backward(bool bf16, const void* activations, void* deltas, float* bias_gradient,
                                 int rows, int columns, cudaStream_t stream);
/// Also refreshes the working weights, and zeroes the bias gradients for the next step.
cudaError_t launch_adam(const Parameters& parameters, TrainState* state, float learning_rate,
                        cudaStream_t stream);

}  // namespace shakedown
