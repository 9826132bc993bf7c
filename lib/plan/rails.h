#pragma once

#include <set>

#include "lib/cluster/cluster.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// Ports that the user named: for every host under the key "", and for one host under its name.
using NamedPorts = std::map<std::string, Strings>;

/// Lines the hosts' ports up. Names can differ between hosts, so ports are matched by their place on the PCI
/// bus, or by their place in the user's lists. Throws if a list names what no host has.
std::vector<Rail> match_rails(const Cluster& cluster, const NamedPorts& named = {});

/// A rail that other hosts have, and this one cannot use.
struct LostRail {
  const Host* host;
  std::string rail;
  /// It is down. Null if the host shows no such adapter.
  const Port* port;
};

/// A host that shows no RDMA port at all is left out, since it more likely lacks a driver than every adapter.
std::vector<LostRail> lost_rails(const Cluster& cluster);

/// A host's name, and an index into its GPUs.
using HostGpu = std::pair<std::string, int>;

/// Those that lack one by design, or because their host has lost a rail. A host that has all its rails and is
/// laid out like no other is left out, unless it is the model: one of its adapters is in the wrong slot.
std::set<HostGpu> gpus_with_no_rail_beside(const Cluster& cluster);

/// Of its fastest active port; 0 if it has none.
double best_rate_gbit_s(const Rail& rail, const Cluster& cluster);
/// Whether its port is active on any host.
bool has_active_port(const Rail& rail, const Cluster& cluster);

}  // namespace shakedown
