#include "lib/device/cuda/cuda_support.h"

#include <dlfcn.h>

#include <fstream>

#include "lib/core/clock.h"
#include "lib/core/files/temporary_folder.h"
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

namespace {

Owner<cudaGraph_t, cudaGraphDestroy> record_graph(cudaStream_t stream, const std::function<void()>& enqueue) {
  // NCCL's helper threads may allocate meanwhile, which a global capture would forbid.
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  enqueue();
  return make_cuda<Owner<cudaGraph_t, cudaGraphDestroy>>(
      "cudaStreamEndCapture", [&](auto* out) { return cudaStreamEndCapture(stream, out); });
}

}  // namespace

std::string describe_kernels(cudaStream_t stream, const std::function<void()>& enqueue) {
  const TemporaryFolder folder;
  const Path file = folder.path() / "graph.dot";
  check_cuda(cudaGraphDebugDotPrint(record_graph(stream, enqueue).get(), file.c_str(), 0),
             "cudaGraphDebugDotPrint");
  std::ifstream dot(file);
  return {std::istreambuf_iterator<char>(dot), {}};
}

RunnableGraph capture_graph(cudaStream_t stream, const std::function<void()>& enqueue) {
  const auto graph = record_graph(stream, enqueue);
  auto runnable = make_cuda<RunnableGraph>(
      "cudaGraphInstantiate", [&](auto* out) { return cudaGraphInstantiateWithFlags(out, graph.get(), 0); });
  check_cuda(cudaGraphUpload(runnable.get(), stream), "cudaGraphUpload");
  return runnable;
}

int attribute_of_gpu(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "cudaDeviceGetAttribute");
  return value;
}

WrongCounter::WrongCounter(cudaStream_t stream) : stream_(stream) {
  check_cuda(cudaMemsetAsync(get(), 0, sizeof(std::uint64_t), stream), "cudaMemsetAsync");
}

std::uint64_t WrongCounter::take() {
  std::uint64_t total = 0;
  check_cuda(cudaMemcpyAsync(&total, get(), sizeof total, cudaMemcpyDeviceToHost, stream_),
             "cudaMemcpyAsync");
  check_cuda(cudaStreamSynchronize(stream_), "work on the GPU");
  return total - std::exchange(taken_, total);
}

double seconds_each(cudaStream_t stream, int repeats, const std::function<void()>& enqueue,
                    const std::function<void()>& meanwhile) {
  const CudaEvent began = make_event();
  const CudaEvent ended = make_event();
  // One more, untimed, keeps the GPU busy while the others are being queued.
  enqueue();
  record(began, stream);
  for (int repeat = 0; repeat < repeats; ++repeat) enqueue();
  record(ended, stream);
  if (meanwhile) meanwhile();
  await(ended);
  return seconds_between(began, ended) / repeats;
}

void await(const CudaEvent& event) {
  constexpr double patience_s = 60;
  cudaError_t state = cudaSuccess;
  for (const Stopwatch waited; (state = cudaEventQuery(event.get())) == cudaErrorNotReady;
       sleep_seconds(100e-6)) {
    if (waited.seconds() > patience_s) throw Error("the GPU finished nothing for {:g} s", patience_s);
  }
  check_cuda(state, "work on the GPU");
}

}  // namespace shakedown
