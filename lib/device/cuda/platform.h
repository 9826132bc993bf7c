#pragma once

#include <memory>

#include "lib/cluster/cluster.h"
#include "lib/device/link_memory.h"

// These touch CUDA, so only workers call them. In a build without CUDA and NCCL they throw, saying so.

namespace shakedown {

/// Adds the GPUs that this process can see, and the versions of CUDA and NCCL. Creates no context.
void find_cuda_gpus(Host& host);

std::unique_ptr<LinkMemory> make_gpu_link_memory(const std::string& gpu_uuid, std::uint64_t bytes);

}  // namespace shakedown
