#include "lib/device/cuda/cuda_support.h"

#include <dlfcn.h>

#include "lib/core/units.h"

namespace shakedown {

DeviceMemory allocate_on_gpu(std::uint64_t bytes) {
  return make_cuda<DeviceMemory>("cudaMalloc of " + format_size(bytes),
                                 [&](void** memory) { return cudaMalloc(memory, bytes); });
}

PinnedMemory allocate_pinned(std::uint64_t bytes) {
  return make_cuda<PinnedMemory>("cudaMallocHost of " + format_size(bytes),
                                 [&](void** memory) { return cudaMallocHost(memory, bytes); });
}

CudaStream make_stream(bool urgent) {
  // A lower number is more urgent.
  return make_cuda<CudaStream>("cudaStreamCreate", [&](cudaStream_t* stream) {
    return cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, urgent ? -1 : 0);
  });
}

CudaEvent make_event(bool timed) {
  return make_cuda<CudaEvent>("cudaEventCreate", [&](cudaEvent_t* event) {
    return cudaEventCreateWithFlags(event, timed ? cudaEventDefault : cudaEventDisableTiming);
  });
}

void* driver_function(const char* name) {
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver != nullptr ? ::dlsym(driver, name) : nullptr;
}

double seconds_between(const CudaEvent& first, const CudaEvent& second) {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, first.get(), second.get()), "cudaEventElapsedTime");
  return static_cast<double>(milliseconds) / 1e3;
}

RunnableGraph capture_graph(cudaStream_t stream, const std::function<void()>& enqueue) {
  // NCCL's helper threads may allocate meanwhile, which a global capture would forbid.
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  enqueue();
  const auto graph = make_cuda<Owner<cudaGraph_t, cudaGraphDestroy>>(
      "cudaStreamEndCapture", [&](auto* out) { return cudaStreamEndCapture(stream, out); });
  auto runnable = make_cuda<RunnableGraph>(
      "cudaGraphInstantiate", [&](auto* out) { return cudaGraphInstantiateWithFlags(out, graph.get(), 0); });
  check_cuda(cudaGraphUpload(runnable.get(), stream), "cudaGraphUpload");
  return runnable;
}

}  // namespace shakedown
