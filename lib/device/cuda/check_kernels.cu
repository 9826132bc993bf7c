#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <type_traits>

#include "lib/core/hash.h"
#include "lib/device/cuda/check_kernels.h"

namespace shakedown {

namespace {

constexpr unsigned threads = 256;

unsigned blocks_for(std::uint64_t items, unsigned each = 1) {
  return static_cast<unsigned>((items + threads * each - 1) / (threads * each));
}

/// A block takes `Depth` neighbouring rows of one word for each thread. Many small blocks in order keep the
/// accesses of the whole GPU close together, which HBM likes better than a grid-stride loop.
template <int Depth>
__device__ std::uint64_t word_index(int turn) {
  return (std::uint64_t{blockIdx.x} * Depth + turn) * threads + threadIdx.x;
}

/// Cheap enough to keep up with the memory.
__device__ uint4 word_of(MemoryPattern pattern, std::uint64_t index) {
  std::uint32_t hash = (static_cast<std::uint32_t>(index) + pattern.seed) * 0x9e3779b1U +
                       static_cast<std::uint32_t>(index >> 32U);
  hash ^= hash >> 15U;
  const auto part = [&](std::uint32_t factor) { return (hash * factor & pattern.keep) ^ pattern.flip; };
  return {part(1), part(0x85ebca6bU), part(0xc2b2ae35U), part(0x27d4eb2fU)};
}

__device__ unsigned differences(uint4 a, uint4 b) {
  return (a.x != b.x) + (a.y != b.y) + (a.z != b.z) + (a.w != b.w);
}

template <int Depth>
__global__ void write_memory(uint4* memory, std::uint64_t words, MemoryPattern pattern) {
#pragma unroll
  for (int turn = 0; turn < Depth; ++turn) {
    if (const std::uint64_t index = word_index<Depth>(turn); index < words) {
      memory[index] = word_of(pattern, index);
    }
  }
}

/// With the lines that were read kept longest, the written ones leave the cache sooner and in order. That
/// makes a copy about 1% faster, at any size beyond the cache's.
__device__ uint4 load_to_copy(const uint4* address) {
  std::uint64_t policy = 0;
  uint4 word;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm("ld.global.nc.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
      : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
      : "l"(address), "l"(policy));
  return word;
}

/// All of a thread's loads are issued before the first is used.
template <int Depth, bool Copying = false, typename Use>
__device__ void for_own_words(const uint4* __restrict__ memory, std::uint64_t words, Use use) {
  uint4 loaded[Depth];
#pragma unroll
  for (int turn = 0; turn < Depth; ++turn) {
    const uint4* address = memory + min(word_index<Depth>(turn), words - 1);
    loaded[turn] = Copying ? load_to_copy(address) : __ldg(address);
  }
#pragma unroll
  for (int turn = 0; turn < Depth; ++turn) {
    if (word_index<Depth>(turn) < words) use(word_index<Depth>(turn), loaded[turn]);
  }
}

template <int Depth>
__global__ void read_memory(const uint4* memory, std::uint64_t words, MemoryPattern pattern,
                            unsigned long long* wrong) {
  unsigned own = 0;
  for_own_words<Depth>(memory, words, [&](std::uint64_t index, uint4 word) {
    own += differences(word, word_of(pattern, index));
  });
  if (own != 0) atomicAdd(wrong, own);
}

template <int Depth>
__global__ void copy_memory(uint4* to, const uint4* from, std::uint64_t words) {
  for_own_words<Depth, true>(from, words, [&](std::uint64_t index, uint4 word) { to[index] = word; });
}

__global__ void compare_and_spoil(uint4* product, const uint4* reference, std::uint64_t words,
                                  unsigned long long* wrong) {
  const std::uint64_t index = word_index<1>(0);
  if (index >= words) return;
  const uint4 expected = reference[index];
  const unsigned own = differences(product[index], expected);
  product[index] = {~expected.x, ~expected.y, ~expected.z, ~expected.w};
  if (own != 0) atomicAdd(wrong, own);
}

/// In fp64 every bit of the mantissa must be in use, or the product would draw less power than real data.
__device__ double normal_at(std::uint64_t seed, std::uint64_t index, Scales scales) {
  const std::uint64_t bits = scramble(scramble(seed) + index);
  const auto exponents = static_cast<unsigned>(scales.most - scales.least + 1);
  return ldexp(
      sqrt(-2 * log(static_cast<double>(uniform_from(bits)))) * cospi(2.0 * uniform_from(scramble(bits))),
      scales.least + static_cast<int>(static_cast<unsigned>(bits) % exponents));
}

/// The codes 0 to 7 stand for 0, 0.5, 1, 1.5, 2, 3, 4 and 6, and the fourth bit is the sign.
__device__ double from_fp4(unsigned code) {
  const unsigned size = code & 7U;
  return ((code & 8U) != 0 ? -1 : 1) * (size < 4 ? size / 2.0 : size == 7 ? 6.0 : size - 2.0);
}

__device__ unsigned to_fp4(double value) {
  unsigned size = 0;
  while (size < 7 && 2 * fabs(value) > from_fp4(size) + from_fp4(size + 1)) ++size;
  return size | (value < 0 ? 8U : 0U);
}

__global__ void fill_normal(void* matrix, cudaDataType type, std::uint64_t count, std::uint64_t seed,
                            Scales scales) {
  const std::uint64_t index = word_index<1>(0);
  if (index >= count) return;
  const double value = normal_at(seed, index, scales);
  switch (type) {
    case fp4_type:
      if (index % 2 == 0) {
        static_cast<std::uint8_t*>(matrix)[index / 2] =
            to_fp4(2 * value) | to_fp4(2 * normal_at(seed, index + 1, scales)) << 4U;
      }
      break;
    case CUDA_R_64F:
      static_cast<double*>(matrix)[index] = value;
      break;
    case CUDA_R_16F:
      static_cast<__half*>(matrix)[index] = static_cast<float>(value);
      break;
    case CUDA_R_16BF:
      static_cast<__nv_bfloat16*>(matrix)[index] = static_cast<float>(value);
      break;
    case CUDA_R_8F_E4M3:
      static_cast<__nv_fp8_e4m3*>(matrix)[index] = __nv_fp8_e4m3(static_cast<float>(value));
      break;
    case CUDA_R_8I:
      static_cast<std::int8_t*>(matrix)[index] =
          static_cast<std::int8_t>(fmin(fmax(rint(32 * value), -127.0), 127.0));
      break;
    default:
      static_cast<float*>(matrix)[index] = static_cast<float>(value);
  }
}

__device__ double element(const void* matrix, cudaDataType type, std::uint64_t index) {
  switch (type) {
    case CUDA_R_64F:
      return static_cast<const double*>(matrix)[index];
    case CUDA_R_16F:
      return static_cast<float>(static_cast<const __half*>(matrix)[index]);
    case CUDA_R_16BF:
      return static_cast<float>(static_cast<const __nv_bfloat16*>(matrix)[index]);
    case CUDA_R_8F_E4M3:
      return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(matrix)[index]);
    case CUDA_R_8I:
      return static_cast<const std::int8_t*>(matrix)[index];
    case fp4_type:
      return from_fp4(static_cast<const std::uint8_t*>(matrix)[index / 2] >> (4 * (index % 2)));
    case CUDA_R_32I:
      return static_cast<const std::int32_t*>(matrix)[index];
    default:
      return static_cast<const float*>(matrix)[index];
  }
}

__global__ void check_product(ProductToCheck product, unsigned long long* wrong) {
  const std::uint64_t size = product.size;
  const std::uint64_t index = word_index<1>(0);
  if (index >= 2 * size) return;
  // The strides are primes above any size, so each half meets every column once.
  const std::uint64_t row = index % size;
  const std::uint64_t column = (row * (index < size ? 65537 : 99991) + index / size) % size;
  double sum = 0;
  for (std::uint64_t k = 0; k < size; ++k) {
    sum += element(product.a, product.input, product.transpose_a ? k + row * size : row + k * size) *
           element(product.b, product.input, product.transpose_b ? column + k * size : k + column * size);
  }
  const double error = fabs(element(product.c, product.output, row + column * size) - sum);
  if (!(error <= product.tolerance * (fabs(sum) + sqrt(static_cast<double>(size))))) atomicAdd(wrong, 1);
}

template <typename Launch>
cudaError_t with_depth(int variant, Launch launch) {
  static_assert(memory_kernel_variants == 4);
  switch (variant) {
    case 0:
      launch(std::integral_constant<int, 1>{});
      break;
    case 1:
      launch(std::integral_constant<int, 2>{});
      break;
    case 2:
      launch(std::integral_constant<int, 4>{});
      break;
    default:
      launch(std::integral_constant<int, 8>{});
  }
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_write_memory(void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant,
                                cudaStream_t stream) {
  return with_depth(variant, [&](auto depth) {
    write_memory<depth.value><<<blocks_for(bytes / 16, depth.value), threads, 0, stream>>>(
        static_cast<uint4*>(memory), bytes / 16, pattern);
  });
}

cudaError_t launch_read_memory(const void* memory, std::uint64_t bytes, MemoryPattern pattern,
                               unsigned long long* wrong, int variant, cudaStream_t stream) {
  return with_depth(variant, [&](auto depth) {
    read_memory<depth.value><<<blocks_for(bytes / 16, depth.value), threads, 0, stream>>>(
        static_cast<const uint4*>(memory), bytes / 16, pattern, wrong);
  });
}

cudaError_t launch_copy_memory(void* to, const void* from, std::uint64_t bytes, int variant,
                               cudaStream_t stream) {
  return with_depth(variant, [&](auto depth) {
    copy_memory<depth.value><<<blocks_for(bytes / 16, depth.value), threads, 0, stream>>>(
        static_cast<uint4*>(to), static_cast<const uint4*>(from), bytes / 16);
  });
}

cudaError_t launch_compare_and_spoil(void* product, const void* reference, std::uint64_t bytes,
                                     unsigned long long* wrong, cudaStream_t stream) {
  compare_and_spoil<<<blocks_for(bytes / 16), threads, 0, stream>>>(
      static_cast<uint4*>(product), static_cast<const uint4*>(reference), bytes / 16, wrong);
  return cudaGetLastError();
}

cudaError_t launch_fill_normal(void* matrix, cudaDataType type, std::uint64_t count, std::uint64_t seed,
                               cudaStream_t stream, Scales scales) {
  fill_normal<<<blocks_for(count), threads, 0, stream>>>(matrix, type, count, seed, scales);
  return cudaGetLastError();
}

cudaError_t launch_check_product(const ProductToCheck& product, unsigned long long* wrong,
                                 cudaStream_t stream) {
  check_product<<<blocks_for(2 * product.size), threads, 0, stream>>>(product, wrong);
  return cudaGetLastError();
}

}  // namespace shakedown
