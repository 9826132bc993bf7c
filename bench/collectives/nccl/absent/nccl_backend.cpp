#include "bench/collectives/backend.h"
#include "lib/core/error.h"

namespace shakedown {

std::unique_ptr<CollectiveBackend> make_nccl_backend(const Job& /*job*/) {
  throw Error("this program was built without CUDA and NCCL");
}

}  // namespace shakedown
