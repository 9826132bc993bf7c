#pragma once

#include <hwloc.h>

#include <memory>
#include <string>

namespace shakedown {

using MachineTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

/// This machine's, or that of an hwloc XML file.
MachineTopology load_topology(const std::string& description = "");

}  // namespace shakedown
