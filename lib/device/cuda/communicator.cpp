#include "lib/device/cuda/communicator.h"

#include <thread>

#include "lib/device/cuda/cuda_support.h"

namespace shakedown {

void check_nccl(ncclResult_t result, std::string_view call) {
  if (result == ncclSuccess) return;
  const std::string_view warning = ncclGetLastError(nullptr);
  throw Error("{} failed: {}{}{}", call, ncclGetErrorString(result), warning.empty() ? "" : ": ", warning);
}

Communicator::Communicator(const Job& job, JobContext& context) {
  using IdBytes = std::array<std::uint8_t, sizeof(ncclUniqueId)>;
  context.begin_step(stored_text("making the communicator's id"));
  Json offered;
  if (job.position == 0) {
    ncclUniqueId id{};
    check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    offered = std::bit_cast<IdBytes>(id);
  }
  context.begin_step(stored_text("waiting for the group to gather"));
  const auto id = std::bit_cast<ncclUniqueId>(context.share(offered).at(0).get<IdBytes>());
  context.begin_step(stored_text("creating the communicator"));
  check_nccl(ncclCommInitRank(&handle_, job.members, id, job.position), "ncclCommInitRank");
}

Communicator::Communicator(const Communicator& whole, int group, int position) {
  check_nccl(ncclCommSplit(whole.handle_, group, position, &handle_, nullptr), "ncclCommSplit");
}

void Communicator::close() {
  check_nccl(ncclCommDestroy(std::exchange(handle_, nullptr)), "ncclCommDestroy");
}

void Communicator::wait(cudaStream_t stream) const {
  cudaError_t state = cudaSuccess;
  while ((state = cudaStreamQuery(stream)) == cudaErrorNotReady) {
    ncclResult_t background = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(handle_, &background), "ncclCommGetAsyncError");
    check_nccl(background, "the collective");
    std::this_thread::yield();
  }
  check_cuda(state, "work on the GPU");
}

}  // namespace shakedown
