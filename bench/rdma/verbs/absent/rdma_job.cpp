#include "bench/rdma/verbs/rdma_job.h"

#include "lib/plan/rdma_case.h"
#include "lib/runner/worker/recorder.h"

namespace shakedown {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it
JobHandler rdma_handler(GpuMemoryMaker /*make_gpu_memory*/) {
  return [](const Job& job, JobContext& context) {
    Recorder recorder(job, context);
    for (std::size_t flow = 0; flow < job.parameters.get<RdmaCase>().flows.size(); ++flow) {
      recorder.skip(std::to_string(flow),
                    "this program was built without libibverbs; install libibverbs-dev and build again");
    }
    return recorder.details();
  };
}

}  // namespace shakedown
