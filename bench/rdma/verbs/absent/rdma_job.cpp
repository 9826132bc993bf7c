#include "bench/rdma/rdma.h"

namespace shakedown {

JobHandler rdma_handler() {
  return [](const Job& job, JobContext& context) {
    Recorder recorder(job, context);
    for (std::size_t flow = 0; flow < job.parameters.get<RdmaCase>().flows.size(); ++flow) {
      recorder.skip(
          std::to_string(flow),
          stored_text("this program was built without libibverbs; install libibverbs-dev and build again"));
    }
    return recorder.details();
  };
}

}  // namespace shakedown
