#include "lib/runner/coordinator/seating.h"

#include "lib/cluster/switches/topology.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"
#include "lib/core/text_file.h"

namespace shakedown {

Strings read_topologies(const std::vector<Path>& files) {
  Strings texts;
  for (const Path& file : files) {
    texts.push_back(read_text_file(file, max_topology_bytes));
    try {
      if (dump_of({texts.back()}).empty())
        throw Error(
            "this is not the output of ibnetdiscover, iblinkinfo, ibqueryerrors, dump_fts or lldpctl, nor "
            "Slurm's topology");
    } catch (const Error& error) {
      throw Error("{}: {}", file.string(), error.what());
    }
  }
  return texts;
}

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
  if (!absent.empty())
    cluster.warnings.push_back(
        stored_text("the topology has no leaf for {}", short_host_list(absent).english()));
}

}  // namespace shakedown
