#include "lib/device/cuda/platform.h"

#include "lib/core/error.h"

namespace shakedown {

constexpr std::string_view built_without = "this program was built without CUDA and NCCL";

void find_cuda_gpus(Host& /*host*/) { throw Error("{}", built_without); }

std::unique_ptr<LinkMemory> make_gpu_link_memory(const std::string& /*gpu_uuid*/, std::uint64_t /*bytes*/) {
  throw Error("{}", built_without);
}

}  // namespace shakedown
