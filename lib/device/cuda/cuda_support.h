#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <string_view>

#include "lib/core/error.h"
#include "lib/core/owner.h"

namespace shakedown {

inline void check_cuda(cudaError_t code, std::string_view call) {
  if (code != cudaSuccess) throw Error("{} failed: {}", call, cudaGetErrorString(code));
}

using CudaStream = Owner<cudaStream_t, cudaStreamDestroy>;
using CudaEvent = Owner<cudaEvent_t, cudaEventDestroy>;
using DeviceMemory = Owner<void*, cudaFree>;
using PinnedMemory = Owner<void*, cudaFreeHost>;
using RunnableGraph = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

/// Calls `create(&handle)` and owns the result.
template <typename Owned, typename Create>
Owned make_cuda(std::string_view call, Create create) {
  typename Owned::pointer handle = nullptr;
  check_cuda(create(&handle), call);
  return Owned(handle);
}

/// These say how much was asked for if they fail.
DeviceMemory allocate_on_gpu(std::uint64_t bytes);
PinnedMemory allocate_pinned(std::uint64_t bytes);
/// Does not wait for the default stream.
CudaStream make_stream(bool urgent = false);
CudaEvent make_event(bool timed = true);

inline void record(const CudaEvent& event, cudaStream_t stream) {
  check_cuda(cudaEventRecord(event.get(), stream), "cudaEventRecord");
}
/// Both must have happened.
double seconds_between(const CudaEvent& first, const CudaEvent& second);
/// What `enqueue` puts on `stream`, uploaded and ready to launch.
RunnableGraph capture_graph(cudaStream_t stream, const std::function<void()>& enqueue);
/// A text that names the kernels which `enqueue` would launch. None of them runs.
std::string describe_kernels(cudaStream_t stream, const std::function<void()>& enqueue);

/// A function of the driver, which is loaded by now but must not be linked. Null if it has none such.
void* driver_function(const char* name);

/// By UUID, since CUDA_VISIBLE_DEVICES renumbers devices. Returns CUDA's number for it.
int select_gpu(const std::string& uuid);
bool is_visible(const std::string& uuid);
/// Of the one that is selected.
int attribute_of_gpu(cudaDeviceAttr attribute);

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

/// GPU time for one of `repeats` calls of `enqueue`, back to back. `meanwhile` runs once all are queued.
double seconds_each(cudaStream_t stream, int repeats, const std::function<void()>& enqueue,
                    const std::function<void()>& meanwhile = {});

/// Throws if the event takes so long that the GPU must have hung.
void await(const CudaEvent& event);

}  // namespace shakedown
