#pragma once

#include "bench/node/node_case.h"

// The cases of node_check that load the GPU, which is already selected.

namespace shakedown {

/// An idle link drops to the first generation, so it is read while data crosses it.
void check_pcie_link(const ItemJob& item);
void check_gpu_memory(const ItemJob& item);
void check_host_transfers(const ItemJob& item);
/// From one process, each ordered pair of the host's GPUs in turn.
void check_peers(const ItemJob& item);
void check_compute(const ItemJob& item);
void check_under_stress(const ItemJob& item);

}  // namespace shakedown
