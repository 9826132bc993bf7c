#pragma once

#include "lib/node/node_case.h"
#include "lib/train/trainer.h"

// The work that needs cuBLASLt or our own kernels. Only workers call these. In a build without CUDA they
// throw.

namespace shakedown {

std::unique_ptr<Trainer> make_gpu_trainer(const Workload& workload, const std::string& gpu_uuid);

/// A GpuLoad.
void run_gpu_load(const ItemJob& item);

}  // namespace shakedown
