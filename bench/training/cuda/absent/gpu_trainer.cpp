#include "bench/training/trainer.h"
#include "lib/core/error.h"

namespace shakedown {

std::unique_ptr<Trainer> make_gpu_trainer(const Workload& /*workload*/, const std::string& /*gpu_uuid*/) {
  throw Error("this program was built without CUDA and NCCL");
}

}  // namespace shakedown
