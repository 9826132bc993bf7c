#pragma once

// The readings of the item host, which checks/host.cpp plans.

#include "lib/runner/check.h"

namespace shakedown {

/// dram_uncorrected, dram_corrected, machine_checks and machine_checks_corrected.
void read_memory_errors(const CheckJob& item);
/// pcie_errors and pcie_fatal_errors.
void read_pcie_errors(const CheckJob& item);
/// pcie_link_faults and pcie_link_warnings.
void read_pcie_links(const CheckJob& item);
/// acs_on and iommu_translates.
void read_pcie_settings(const CheckJob& item);
/// host_memory and drive_count, with what `analyze` compares among like hosts.
void read_build(const CheckJob& item);
/// governor_saves_power and numa_balancing_on.
void read_cpu_settings(const CheckJob& item);
/// clock_off.
void read_clock(const CheckJob& item);
/// drive_faults and drive_wear.
void read_drives(const CheckJob& item);
/// The bandwidths and latencies of DRAM, and dram_wrong_values.
void measure_dram(const CheckJob& item);

/// Unknown unless the file begins with one.
double number_in_file(const Path& file);
bool is_a_virtual_machine(const Path& root);
/// "nvme0" and so on. Those that are reached over the network are left out.
Strings local_drives(const Path& root);
/// The same for hosts that should be built alike: the server's model, its CPU and its GPU.
std::string kind_of_host(const CheckJob& item);

}  // namespace shakedown
