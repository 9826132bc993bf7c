#include "bench/collectives/nccl/pattern_kernels.h"

namespace shakedown {
namespace {

constexpr unsigned threads = 256;

/// y runs over the pattern's blocks and x within one, which keeps 64-bit division out of the loop.
dim3 grid_for(const Pattern& pattern) {
  constexpr std::uint64_t enough_blocks = 4096;
  const std::uint64_t rows = pattern.blocks < enough_blocks ? pattern.blocks : enough_blocks;
  const std::uint64_t needed = pattern.length / threads + 1;
  return {static_cast<unsigned>(needed < enough_blocks / rows ? needed : enough_blocks / rows),
          static_cast<unsigned>(rows)};
}

template <typename Word, typename Visit>
__device__ void for_own_elements(const Pattern& pattern, Visit visit) {
  const std::uint64_t stride = std::uint64_t{gridDim.x} * threads;
  for (std::uint32_t block = blockIdx.y; block < pattern.blocks; block += gridDim.y) {
    for (std::uint64_t i = std::uint64_t{blockIdx.x} * threads + threadIdx.x; i < pattern.length;
         i += stride) {
      visit(block * pattern.length + i, static_cast<Word>(element_of(pattern, block, i)));
    }
  }
}

template <typename Word>
__global__ void write_pattern(Pattern pattern, Word* data, Word flip) {
  for_own_elements<Word>(pattern, [&](std::uint64_t index, Word word) { data[index] = word ^ flip; });
}

template <typename Word>
__global__ void count_wrong(Pattern pattern, const Word* data, unsigned long long* wrong) {
  unsigned long long own = 0;
  for_own_elements<Word>(pattern, [&](std::uint64_t index, Word word) { own += data[index] != word; });
  if (own != 0) atomicAdd(wrong, own);
}

}  // namespace

cudaError_t launch_write_pattern(const Pattern& pattern, void* data, bool poisoned, cudaStream_t stream) {
  // No sum has all its bits set, and this takes a fraction of the time.
  if (poisoned && pattern.kind == Pattern::Kind::sum)
    return cudaMemsetAsync(data, 0xff, pattern.blocks * pattern.length * bytes_of(pattern.type), stream);
  return with_word_of(pattern.type, [&](auto zero) {
    using Word = decltype(zero);
    write_pattern<Word><<<grid_for(pattern), threads, 0, stream>>>(
        pattern, static_cast<Word*>(data), poisoned ? static_cast<Word>(~zero) : zero);
    return cudaGetLastError();
  });
}

cudaError_t launch_count_wrong(const Pattern& pattern, const void* data, unsigned long long* wrong,
                               cudaStream_t stream) {
  return with_word_of(pattern.type, [&](auto zero) {
    using Word = decltype(zero);
    count_wrong<Word>
        <<<grid_for(pattern), threads, 0, stream>>>(pattern, static_cast<const Word*>(data), wrong);
    return cudaGetLastError();
  });
}

}  // namespace shakedown
