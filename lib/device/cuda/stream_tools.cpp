#include "lib/device/cuda/stream_tools.h"

#include "lib/core/clock.h"

namespace shakedown {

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
