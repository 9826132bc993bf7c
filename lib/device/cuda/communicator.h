#pragma once

#include <nccl.h>

#include "lib/runner/worker/job.h"

namespace shakedown {

/// Throws with NCCL's own last warning, which names the peer or the adapter where NCCL knows it.
void check_nccl(ncclResult_t result, std::string_view call);

/// A blocking NCCL communicator over a job's group, on the current device.
class Communicator : Pinned {
 public:
  /// Collective.
  Communicator(const Job& job, JobContext& context);
  /// Collective over `whole`: of those who give the same `group`.
  Communicator(const Communicator& whole, int group, int position);
  /// Releases nothing: even an abort can wait for a dead peer. A worker that fails is killed instead.
  ~Communicator() = default;

  /// Collective. Nothing may be called afterwards.
  void close();

  [[nodiscard]] ncclComm_t get() const { return handle_; }

  /// Polls rather than blocks, so that a network error ends the wait.
  void wait(cudaStream_t stream) const;

 private:
  ncclComm_t handle_ = nullptr;
};

}  // namespace shakedown
