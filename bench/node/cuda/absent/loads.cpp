#include "bench/node/cuda/loads.h"

#include "lib/core/error.h"

namespace shakedown {

void run_gpu_load(const ItemJob& /*item*/) { throw Error("this program was built without CUDA and NCCL"); }

}  // namespace shakedown
