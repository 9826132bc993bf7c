#pragma once

#include "lib/device/link_memory.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// Runs RDMA cases. A link that fails is recorded as a fault of its flow, so that the other flows go on, and
/// is not tried again. In a build without libibverbs every flow is skipped, saying so.
JobHandler rdma_handler(GpuMemoryMaker make_gpu_memory);

}  // namespace shakedown
