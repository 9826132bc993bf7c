#pragma once

#include "lib/core/statistics.h"
#include "lib/device/cuda/check_kernels.h"
#include "lib/device/cuda/cuda_support.h"
#include "lib/runner/check.h"

namespace shakedown {

inline constexpr std::uint64_t transfer_bytes = 256 * mib;

/// A stream, with the kernels that fill and check memory.
class MemoryBench {
 public:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  void write(void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant = 1) const {
    check_cuda(launch_write_memory(memory, bytes, pattern, variant, stream()), "writing memory");
  }
  void read(const void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant = 1) const {
    check_cuda(launch_read_memory(memory, bytes, pattern, wrong_.get(), variant, stream()), "reading memory");
  }
  void copy(void* to, const void* from, std::uint64_t bytes) const {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "cudaMemcpyAsync");
  }
  std::uint64_t take_wrong() { return wrong_.take(); }

  /// The median of five timings.
  [[nodiscard]] double gb_s(std::uint64_t bytes, int repeats, const std::function<void()>& enqueue) const {
    std::vector<double> rates(5);
    for (double& rate : rates) {
      rate = static_cast<double>(bytes) / seconds_each(stream(), repeats, enqueue) / 1e9;
    }
    return median(rates);
  }

  /// One timing chooses the variant and others report it, so that the choice does not flatter the figure.
  [[nodiscard]] double tuned_gb_s(std::uint64_t bytes, const std::function<void(int)>& enqueue) const {
    std::vector<double> seconds;
    for (int variant = 0; variant < memory_kernel_variants; ++variant) {
      seconds.push_back(seconds_each(stream(), 5, [&] { enqueue(variant); }));
    }
    const auto best = static_cast<int>(std::ranges::min_element(seconds) - seconds.begin());
    return gb_s(bytes, 10, [&] { enqueue(best); });
  }

 private:
  CudaStream stream_ = make_stream();
  WrongCounter wrong_{stream()};
};

inline MemoryPattern pattern_for(const CheckJob& item, std::size_t salt = 0) {
  return {static_cast<std::uint32_t>(item.job.seed + 0x632be5abU * salt)};
}

}  // namespace shakedown
