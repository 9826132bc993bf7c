#pragma once

#include "bench/node/node_case.h"

// The items that only read: the driver's sensors, the kernel's log, and DCGM. The first three need the
// sensors.

namespace shakedown {

void read_info(const ItemJob& item);
void read_health(const ItemJob& item);
void read_nvlinks(const ItemJob& item);
void run_dcgm(const ItemJob& item);

/// The Xids that a kernel log holds for the GPU at `pci_bus_id`, each once, less those that a program's own
/// bug causes.
Strings hardware_xids(std::string_view kernel_log, const std::string& pci_bus_id);

}  // namespace shakedown
