#pragma once

#include "bench/node/node_case.h"
#include "bench/training/trainer.h"

// The work that needs cuBLASLt or our own kernels. Only workers call these. In a build without CUDA they
// throw.

namespace shakedown {

/// A GpuLoad.
void run_gpu_load(const ItemJob& item);

}  // namespace shakedown
