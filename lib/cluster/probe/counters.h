#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/cluster/ports.h"
#include "lib/core/files/file.h"

namespace shakedown {

/// The raw counters of each active RDMA port under `root`, by port and name. An unreadable one is absent.
using CounterReading = std::map<std::string, std::map<std::string, std::uint64_t>>;

CounterReading read_counters(const Path& root = "/");

/// What happened between two readings. A counter that was reset or is stuck at its maximum is left out, and
/// one that wrapped is unwrapped.
HostTraffic traffic_between(const CounterReading& before, const CounterReading& after);

/// What `ethtool -S` shows; empty if the interface or its driver has nothing.
std::map<std::string, std::uint64_t> interface_statistics(const std::string& interface);

}  // namespace shakedown
