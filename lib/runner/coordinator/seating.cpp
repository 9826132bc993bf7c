#include "lib/runner/coordinator/seating.h"

#include "lib/cluster/switches/topology.h"
#include "lib/core/host_list.h"

namespace shakedown {

void seat_hosts(Manifest& manifest) {
  if (manifest.topology.empty()) return;
  Cluster& cluster = manifest.cluster;
  Strings names;
  std::vector<const Host*> inventory;
  for (const Host& host : cluster.hosts) names.push_back(inventory.emplace_back(&host)->name);
  const Wiring wiring = wiring_of(dump_of(manifest.topology), names, inventory);

  Strings absent;
  for (const std::string& name : names) {
    if (cluster.leaves.emplace_back(wiring.best().rack_of(name)) == nowhere) absent.push_back(name);
  }
  if (!absent.empty()) {
    cluster.warnings.push_back(
        stored_text("the topology has no leaf for {}", short_host_list(absent).english()));
  }
}

}  // namespace shakedown
