#pragma once

#include "lib/cluster/cluster.h"
#include "lib/core/file.h"

namespace shakedown {

/// Adds the ports, and what the files under `root` say of the kernel, the drivers and the GPUs. Reads only.
void add_system_snapshot(Host& host, const Path& root = "/");

/// Adds what this process was given: its locked-memory limit, NCCL's variables and configuration files, and
/// the plugins that NCCL would load. It loads those to find them, so call it in a worker.
void add_process_snapshot(Host& host);

}  // namespace shakedown
