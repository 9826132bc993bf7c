#pragma once

#include <string>

#include "lib/cluster/cluster.h"
#include "lib/core/files/file.h"

namespace shakedown {

/// Adds the ports, and what the files under `root` say of the kernel, the drivers and the GPUs. Reads only.
void add_system_snapshot(Host& host, const Path& root = "/");

/// Adds the serial numbers of the machine and of its ports' adapters.
void add_serials(Host& host, const Path& root = "/");

/// Adds what this process was given: its locked-memory limit, NCCL's variables and configuration files, and
/// the plugins that NCCL would load. It loads those to find them, so call it in a worker.
void add_process_snapshot(Host& host);

/// Fills in which CPUs and rails are near each GPU, and the CPU facts. `description` is an hwloc XML file to
/// use in place of this machine. Devices that hwloc does not find keep their fields empty.
void add_locality(Host& host, const std::string& description = "");

/// The CPUs that the calling thread may run on, as a list such as "0-3,8".
std::string allowed_cpus();
std::vector<int> allowed_cpu_numbers();

/// Moves the calling thread to `cpus`, whatever the launcher bound it to. If the list is empty, or outside
/// the job's cgroup, it allows every CPU instead: NCCL's proxy threads starve on a single core.
void pin_to_cpus(const std::string& cpus);

}  // namespace shakedown
