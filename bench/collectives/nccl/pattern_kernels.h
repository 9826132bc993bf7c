#pragma once

#include <cuda_runtime_api.h>

#include "bench/collectives/pattern.h"

namespace shakedown {

cudaError_t launch_write_pattern(const Pattern& pattern, void* data, bool poisoned, cudaStream_t stream);

/// Adds the number of elements that differ from the pattern, bit for bit, to `*wrong` on the device.
cudaError_t launch_count_wrong(const Pattern& pattern, const void* data, unsigned long long* wrong,
                               cudaStream_t stream);

}  // namespace shakedown
