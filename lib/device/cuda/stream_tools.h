#pragma once

#include "lib/device/cuda/cuda_support.h"

namespace shakedown {

/// A count of wrong values that kernels add to.
class WrongCounter {
 public:
  explicit WrongCounter(cudaStream_t stream);

  [[nodiscard]] unsigned long long* get() const { return static_cast<unsigned long long*>(count_.get()); }
  /// Waits for the stream, and returns what was added since the last call.
  std::uint64_t take();

 private:
  cudaStream_t stream_;
  DeviceMemory count_ = allocate_on_gpu(sizeof(std::uint64_t));
  std::uint64_t taken_ = 0;
};

/// The time of one of `repeats` calls of `enqueue`, back to back, by the GPU's clock. `meanwhile` runs once
/// they are all queued.
double seconds_each(cudaStream_t stream, int repeats, const std::function<void()>& enqueue,
                    const std::function<void()>& meanwhile = {});

/// Throws if the event takes so long that the GPU must have hung.
void await(const CudaEvent& event);

}  // namespace shakedown
