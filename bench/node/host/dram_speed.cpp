#include <sys/mman.h>

#include "bench/node/host/dram_loads.h"
#include "bench/node/host/host.h"
#include "lib/cluster/probe/machine_topology.h"

namespace shakedown {
namespace {

struct NumaNode {
  hwloc_obj_t object;
  /// One of each core that this job may use.
  std::vector<int> cpus;
  std::size_t cache_bytes = 0;
};

/// Those with no CPU, such as a GPU's memory, are left out. So is a second memory of the same CPUs.
std::vector<NumaNode> numa_nodes(hwloc_topology_t topology) {
  std::vector<NumaNode> nodes;
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
    NumaNode own{node};
    const auto next = [&](hwloc_obj_type_t type, hwloc_obj_t last) {
      return hwloc_get_next_obj_inside_cpuset_by_type(topology, node->cpuset, type, last);
    };
    for (hwloc_obj_t core = nullptr; (core = next(HWLOC_OBJ_CORE, core)) != nullptr;)
      own.cpus.push_back(hwloc_bitmap_first(core->cpuset));
    for (hwloc_obj_t cache = nullptr; (cache = next(HWLOC_OBJ_L3CACHE, cache)) != nullptr;)
      own.cache_bytes += cache->attr->cache.size;
    const auto overlaps = [&](const NumaNode& other) {
      return hwloc_bitmap_intersects(other.object->cpuset, node->cpuset) != 0;
    };
    if (!own.cpus.empty() && std::ranges::none_of(nodes, overlaps)) nodes.push_back(own);
  }
  return nodes;
}

}  // namespace

void measure_dram(const CheckJob& item) {
  const MachineTopology topology = load_topology();
  const std::vector<NumaNode> nodes = numa_nodes(topology.get());
  std::map<std::string, PartReadings> figures;
  std::uint64_t wrong = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const NumaNode& to = nodes[index];
    // The caches must hold only a small part of it.
    const std::size_t bytes = std::clamp<std::size_t>(4 * to.cache_bytes, 768 * mib, 4 * gib);
    const auto release = [&](void* memory) { hwloc_free(topology.get(), memory, bytes); };
    // A container may forbid the binding, and one node needs none.
    const std::unique_ptr<void, decltype(release)> memory(
        nodes.size() == 1 ? hwloc_alloc(topology.get(), bytes)
                          : hwloc_alloc_membind(topology.get(), bytes, to.object->nodeset, HWLOC_MEMBIND_BIND,
                                                HWLOC_MEMBIND_STRICT | HWLOC_MEMBIND_BYNODESET),
        release);
    if (!memory) continue;
    ::madvise(memory.get(), bytes, MADV_HUGEPAGE);
    const std::span room(static_cast<std::byte*>(memory.get()), bytes);
    const auto measure_from = [&](const NumaNode& from, const std::string& prefix) {
      const TriadResult triad = run_triad(room, from.cpus);
      wrong += triad.wrong;
      const std::string part = fmt::format("NUMA {}", to.object->os_index);
      const std::string kind =
          fmt::format("{} / {} nodes of {} cores", kind_of_host(item), nodes.size(), from.cpus.size());
      figures[prefix + "bandwidth"].push_back({.part = part, .value = triad.gb_s, .kind = kind});
      figures[prefix + "latency"].push_back(
          {.part = part, .value = load_latency_ns(room, from.cpus[0]), .kind = kind});
    };
    measure_from(to, "dram_");
    // Nodes are numbered socket by socket, so this one is in another socket if there is one.
    if (nodes.size() > 1) measure_from(nodes[(index + nodes.size() / 2) % nodes.size()], "dram_remote_");
  }
  for (const std::string& series : item.job.series) {
    if (series == "dram_wrong_values" && !figures.empty()) {
      item.recorder.put_wrong(series, wrong);
    } else {
      item.put_parts(series, figures.contains(series) ? std::optional(figures[series]) : std::nullopt);
    }
  }
}

}  // namespace shakedown
