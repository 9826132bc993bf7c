#pragma once

#include "bench/node/node.h"

namespace shakedown {

/// node_check's sensors and loads, played back from a recorded card. FAULT="WHAT@GPU" spoils one GPU: "ecc",
///  "xid", "nvlink", "wrong:stress", or "crash:TEST" or "hang:TEST" in one of the loads.
///
/// With NVML_NODE, the GPUs are those of that file, and the sensors are the real code over
/// test/stand_in_nvml.
Devices stand_in_node(GpuFinder find_gpus);

}  // namespace shakedown
