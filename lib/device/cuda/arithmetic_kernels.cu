#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "lib/core/hash.h"
#include "lib/device/cuda/arithmetic_kernels.h"

namespace shakedown {

namespace {

constexpr unsigned threads = 256;
constexpr unsigned warp = 32;

/// What a type is computed in.
template <typename Number>
using Wide = std::conditional_t<std::is_same_v<Number, double>, double, float>;

/// Every thread of the block gets it. A kernel may call it only once.
template <typename Number>
__device__ Number block_sum(Number own) {
  __shared__ Number of_warp[threads / warp];
  for (unsigned step = warp / 2; step > 0; step /= 2) own += __shfl_xor_sync(~0U, own, step);
  if (threadIdx.x % warp == 0) of_warp[threadIdx.x / warp] = own;
  __syncthreads();
  Number sum = 0;
  for (const Number part : of_warp) sum += part;
  return sum;
}

/// A block has one row.
template <typename Use>
__device__ void for_own_places(Use use) {
#pragma unroll
  for (unsigned turn = 0; turn < row_length / threads; ++turn)
    use(std::uint64_t{blockIdx.x} * row_length + turn * threads + threadIdx.x);
}

template <typename Number>
__global__ void reduce_rows(const Number* input, Wide<Number>* sums) {
  Wide<Number> own = 0;
  for_own_places([&](std::uint64_t place) { own += static_cast<Wide<Number>>(input[place]); });
  const Wide<Number> sum = block_sum(own);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <typename Number>
__global__ void normalise_rows(const Number* input, Number* output) {
  Wide<Number> squares = 0;
  for_own_places([&](std::uint64_t place) {
    const auto value = static_cast<Wide<Number>>(input[place]);
    squares += value * value;
  });
  // The last step is in the type itself, which for 16 bits takes other instructions.
  const auto scale = static_cast<Number>(1 / sqrt(block_sum(squares) / row_length));
  for_own_places([&](std::uint64_t place) { output[place] = input[place] * scale; });
}

template <typename Real>
__device__ Real transcendental(std::uint64_t which, Real value) {
  switch (which % 6) {
    case 0:
      return exp(-fabs(value));
    case 1:
      return log(fabs(value));
    case 2:
      return sin(value);
    case 3:
      return tanh(value);
    case 4:
      return erf(value);
    default:
      return rsqrt(fabs(value));
  }
}

template <typename Number>
__global__ void apply_transcendentals(const Number* input, Number* output) {
  for_own_places([&](std::uint64_t place) {
    output[place] =
        static_cast<Number>(transcendental(place / warp, static_cast<Wide<Number>>(input[place])));
  });
}

template <typename Integer>
__global__ void scatter(const Integer* input, Integer* output, Integer modulus) {
  for_own_places([&](std::uint64_t place) { atomicAdd(output + input[place] % modulus, input[place]); });
}

__global__ void hash_and_spoil(ulonglong2* result, std::uint64_t pairs, unsigned long long* hash) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15ULL;
  unsigned long long own = 0;
  for_own_places([&](std::uint64_t place) {
    if (place >= pairs) return;
    const ulonglong2 pair = result[place];
    own += scramble(pair.x + 2 * place * odd) + scramble(pair.y + (2 * place + 1) * odd);
    result[place] = {~0ULL, ~0ULL};
  });
  const unsigned long long sum = block_sum(own);
  if (threadIdx.x == 0) atomicAdd(hash, sum);
}

unsigned rows_of(std::uint64_t count) { return static_cast<unsigned>((count + row_length - 1) / row_length); }

template <typename Pointer>
using Element = std::remove_const_t<std::remove_pointer_t<Pointer>>;

/// Calls `launch` with the input, as a pointer to its type.
template <typename Launch>
cudaError_t with_real_input(const Operands& operands, Launch launch) {
  switch (operands.type) {
    case CUDA_R_64F:
      launch(static_cast<const double*>(operands.input));
      break;
    case CUDA_R_16F:
      launch(static_cast<const __half*>(operands.input));
      break;
    case CUDA_R_16BF:
      launch(static_cast<const __nv_bfloat16*>(operands.input));
      break;
    default:
      launch(static_cast<const float*>(operands.input));
  }
  return cudaGetLastError();
}

template <typename Integer>
cudaError_t launch_scatter_of(const Operands& operands, cudaStream_t stream) {
  const std::uint64_t places = operands.count / values_per_place;
  if (const cudaError_t code = cudaMemsetAsync(operands.output, 0, places * sizeof(Integer), stream))
    return code;
  scatter<<<rows_of(operands.count), threads, 0, stream>>>(static_cast<const Integer*>(operands.input),
                                                           static_cast<Integer*>(operands.output),
                                                           static_cast<Integer>(places - 1));
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_reduction(const Operands& operands, cudaStream_t stream) {
  return with_real_input(operands, [&](const auto* input) {
    reduce_rows<<<rows_of(operands.count), threads, 0, stream>>>(
        input, static_cast<Wide<Element<decltype(input)>>*>(operands.output));
  });
}

cudaError_t launch_normalisation(const Operands& operands, cudaStream_t stream) {
  return with_real_input(operands, [&](const auto* input) {
    normalise_rows<<<rows_of(operands.count), threads, 0, stream>>>(
        input, static_cast<Element<decltype(input)>*>(operands.output));
  });
}

cudaError_t launch_transcendentals(const Operands& operands, cudaStream_t stream) {
  return with_real_input(operands, [&](const auto* input) {
    apply_transcendentals<<<rows_of(operands.count), threads, 0, stream>>>(
        input, static_cast<Element<decltype(input)>*>(operands.output));
  });
}

cudaError_t launch_scatter(const Operands& operands, cudaStream_t stream) {
  return operands.type == CUDA_R_32I ? launch_scatter_of<unsigned>(operands, stream)
                                     : launch_scatter_of<unsigned long long>(operands, stream);
}

cudaError_t launch_hash_and_spoil(void* result, std::uint64_t bytes, unsigned long long* hash,
                                  cudaStream_t stream) {
  hash_and_spoil<<<rows_of(bytes / 16), threads, 0, stream>>>(static_cast<ulonglong2*>(result), bytes / 16,
                                                              hash);
  return cudaGetLastError();
}

}  // namespace shakedown
