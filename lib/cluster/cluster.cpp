#include "lib/cluster/cluster.h"

#include <fmt/format.h>

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Gpu, uuid, name, pci_bus_id, pci_id, vbios, memory_bytes, near_cpus, near_rails,
                      rail_distance, linked_directly, nvlink_domain, clique, serial)
SHAKEDOWN_DEFINE_JSON(Port, device, number, state, physical_state, link_layer, rate_gbit_s, pci_bus_id,
                      firmware, subnet_manager_lid, nearest_gpu, settings, guid, excluded, physical_function,
                      beside_a_gpu, members, members_down, serial)
SHAKEDOWN_DEFINE_JSON(Host, name, machine, gpus, ports, facts, ranks, serials)
SHAKEDOWN_DEFINE_JSON(Rank, host, gpu, launch_cpus)
SHAKEDOWN_DEFINE_JSON(Cluster, hosts, ranks, slot_order, rehearsal, ranks_per_gpu, warnings, leaves)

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

std::string Host::clique() const {
  if (gpus.empty() || gpus[0].nvlink_domain.empty() || gpus[0].nvlink_domain == Gpu::unread) return "";
  const auto alike = [&](const Gpu& gpu) {
    return gpu.nvlink_domain == gpus[0].nvlink_domain && gpu.clique == gpus[0].clique;
  };
  return std::ranges::all_of(gpus, alike) ? fmt::format("{}/{}", gpus[0].nvlink_domain, gpus[0].clique) : "";
}

std::vector<Component> components_of(const Host& host) {
  std::vector<Component> parts{{"host", host.name}};
  for (const auto& [kind, serial] : host.serials)
    (kind == "system" ? parts[0] : parts.emplace_back(Component{kind, kind})).serial = serial;
  for (const Gpu& gpu : host.gpus) {
    parts.push_back({"gpu", fmt::format("GPU {}", &gpu - host.gpus.data()), gpu.name, gpu.uuid,
                     gpu.pci_bus_id, gpu.vbios, gpu.serial});
  }
  for (const Port& port : host.ports) {
    parts.push_back({"port", port.name(), fmt::format("{:g}G {}", port.rate_gbit_s, port.link_layer),
                     port.guid, port.pci_bus_id, port.firmware, port.serial});
  }
  return parts;
}

std::map<std::string, Strings> hosts_by_clique(const Cluster& cluster) {
  std::map<std::string, Strings> cliques;
  for (const Host& host : cluster.hosts) cliques[host.clique()].push_back(host.name);
  cliques.erase("");
  return cliques;
}

std::vector<std::vector<int>> nvlink_domains(const Cluster& cluster) {
  std::vector<std::vector<int>> domains;
  std::map<std::string, std::size_t> places;
  for (int host = 0; host < cluster.host_count(); ++host) {
    const std::string clique = cluster.host(host).clique();
    const std::size_t place =
        clique.empty() ? domains.size() : places.emplace(clique, domains.size()).first->second;
    if (place == domains.size()) domains.emplace_back();
    domains[place].push_back(host);
  }
  return domains;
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
