#pragma once

#include <cuda_runtime.h>

#include <cstdint>

// Kernels that fill and check memory and products. Sizes are multiples of 16 bytes, and each `wrong` is a
// device counter to add to.

namespace shakedown {

/// CUDA_R_4F_E2M1, which toolkits before 12.8 lack. A byte holds two, the first in its low bits.
#if CUDART_VERSION >= 12080
inline constexpr cudaDataType fp4_type = CUDA_R_4F_E2M1;
#else
inline constexpr cudaDataType fp4_type = CUDA_R_4I;
#endif

/// What fills memory: a hash of each word's place, masked by `keep`, with the bits of `flip` flipped.
struct MemoryPattern {
  std::uint32_t seed = 0;
  std::uint32_t keep = ~0U;
  std::uint32_t flip = 0;

  [[nodiscard]] MemoryPattern opposite() const { return {seed, keep, ~flip}; }
};

/// The memory kernels come with different numbers of accesses in flight, since the best depends on the GPU.
inline constexpr int memory_kernel_variants = 4;

cudaError_t launch_write_memory(void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant,
                                cudaStream_t stream);
/// Counts the 32-bit words that differ.
cudaError_t launch_read_memory(const void* memory, std::uint64_t bytes, MemoryPattern pattern,
                               unsigned long long* wrong, int variant, cudaStream_t stream);
cudaError_t launch_copy_memory(void* to, const void* from, std::uint64_t bytes, int variant,
                               cudaStream_t stream);

/// Counts the 32-bit words of `product` that differ from `reference`, and then spoils them all, so that a
/// product which is never written cannot pass for the one before.
cudaError_t launch_compare_and_spoil(void* product, const void* reference, std::uint64_t bytes,
                                     unsigned long long* wrong, cudaStream_t stream);

/// Each value is multiplied by a random power of two, with an exponent from `least` to `most`.
struct Scales {
  int least = 0;
  int most = 0;
};

/// Normally distributed, with a deviation of 1; of 32 for integers, and of 2 in four bits.
cudaError_t launch_fill_normal(void* matrix, cudaDataType type, std::uint64_t count, std::uint64_t seed,
                               cudaStream_t stream, Scales scales = {});

/// A product of square matrices, as cuBLASLt lays it out.
struct ProductToCheck {
  const void* a;
  const void* b;
  const void* c;
  int size;
  bool transpose_a;
  bool transpose_b;
  cudaDataType input;
  cudaDataType output;
  /// The error allowed, as a share of an element's own size plus the usual size.
  double tolerance;
};

/// Computes two elements of every row and of every column again, in fp64, and counts those that are off.
cudaError_t launch_check_product(const ProductToCheck& product, unsigned long long* wrong,
                                 cudaStream_t stream);

}  // namespace shakedown
