// What a model computes beside its products. Each kernel gives the same bits in every run: floating-point
// sums have a fixed order, and only integers are added atomically.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace shakedown {

/// Sums and norms are of rows of this many values.
inline constexpr unsigned row_length = 1024;
/// A scatter has one place in its output for this many values of its input.
inline constexpr unsigned values_per_place = 16;

struct Operands {
  /// One of CUDA_R_64F, _32F, _16F and _16BF; for a scatter, CUDA_R_32I or _64I.
  cudaDataType type;
  const void* input;
  /// Of the input. A multiple of `row_length`.
  std::uint64_t count;
  void* output;
};

/// One sum for each row: in fp64 for that type, and otherwise in fp32.
cudaError_t launch_reduction(const Operands& operands, cudaStream_t stream);
/// Divides each row by its root mean square.
cudaError_t launch_normalisation(const Operands& operands, cudaStream_t stream);
/// Exponential, logarithm, sine, hyperbolic tangent, error function and inverse root, each for 32 values in
/// turn.
cudaError_t launch_transcendentals(const Operands& operands, cudaStream_t stream);
/// Adds each value to the place that is its remainder by the number of places less one.
cudaError_t launch_scatter(const Operands& operands, cudaStream_t stream);

/// Adds a hash of `bytes`, a multiple of 16, to `hash`. Any change of one 64-bit word changes it. Then
/// overwrites them, so that a result which is never written cannot pass for the one before.
cudaError_t launch_hash_and_spoil(void* result, std::uint64_t bytes, unsigned long long* hash,
                                  cudaStream_t stream);

}  // namespace shakedown
