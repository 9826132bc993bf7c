#include "lib/cluster/cluster.h"

#include <fmt/core.h>

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Gpu, uuid, name, pci_bus_id, pci_id, vbios, memory_bytes, near_cpus, near_rails,
                      rail_distance)
SHAKEDOWN_DEFINE_JSON(Port, device, number, state, physical_state, link_layer, rate_gbit_s, pci_bus_id,
                      firmware, subnet_manager_lid, nearest_gpu, settings)
SHAKEDOWN_DEFINE_JSON(Host, name, machine, gpus, ports, facts, ranks)
SHAKEDOWN_DEFINE_JSON(Rank, host, gpu, launch_cpus)
SHAKEDOWN_DEFINE_JSON(Cluster, hosts, ranks, slot_order, rehearsal, ranks_per_gpu, warnings)

std::string Port::name() const { return number == 1 ? device : fmt::format("{}:{}", device, number); }

const Gpu* Cluster::gpu_of(int rank) const {
  const int gpu = ranks.at(static_cast<std::size_t>(rank)).gpu;
  return gpu < 0 ? nullptr : &host_of(rank).gpus.at(static_cast<std::size_t>(gpu));
}

const Gpu* Cluster::first_gpu() const {
  const auto holder = std::ranges::find_if(ranks, [](const Rank& rank) { return rank.gpu >= 0; });
  return holder == ranks.end() ? nullptr : gpu_of(static_cast<int>(holder - ranks.begin()));
}

const Port* Host::port(const std::string& port_name) const {
  const auto found = std::ranges::find_if(ports, [&](const Port& own) { return own.name() == port_name; });
  return found == ports.end() ? nullptr : &*found;
}

std::vector<int> Cluster::slots_for(int gpus_per_node) const {
  std::vector<int> slots = slot_order;
  slots.resize(static_cast<std::size_t>(gpus_per_node));
  std::ranges::sort(slots);
  return slots;
}

Message Cluster::describe_rank(int rank) const {
  const Gpu* gpu = gpu_of(rank);
  if (gpu == nullptr) return tr("rank {} (host {})", rank, host_of(rank).name);
  return tr("rank {} (host {}, GPU {} at {})", rank, host_of(rank).name,
            ranks[static_cast<std::size_t>(rank)].gpu, gpu->pci_bus_id);
}

}  // namespace shakedown
