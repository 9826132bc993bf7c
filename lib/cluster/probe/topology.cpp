#include <sched.h>

#include "lib/cluster/ports.h"
#include "lib/cluster/probe/machine_topology.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

std::string as_list(hwloc_const_bitmap_t bitmap) {
  std::string list(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap)), '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap);
  return list;
}

constexpr int across_the_cpu = 100;

/// Crossing the CPU costs more than any number of PCIe hops, and crossing sockets more again. Hops count only
/// below one host bridge: beyond it all paths are alike.
int pci_distance(hwloc_obj_t from, hwloc_obj_t to) {
  int hops = 0;
  for (hwloc_obj_t above = from; above != nullptr; above = above->parent, ++hops) {
    for (hwloc_obj_t other = to; other != nullptr; other = other->parent) {
      if (other != above) continue;
      if (above->type == HWLOC_OBJ_BRIDGE) return hops;
      return above->type == HWLOC_OBJ_MACHINE ? 300 : above->type == HWLOC_OBJ_PACKAGE ? 200 : across_the_cpu;
    }
  }
  return 300;
}

/// Rails that are as near to several GPUs spread over them, so that a test of every rail takes in every GPU.
void match_gpus_and_rails(Host& host, std::map<std::string, std::map<std::string, int>>& distances) {
  const std::vector<Port> rails = usable_rails(host.ports);
  std::map<std::string, int> uses;
  for (Port& port : host.ports) {
    std::map<std::string, int>& to_gpus = distances[port.name()];
    if (to_gpus.empty() || std::ranges::count(rails, port.name(), &Port::name) == 0) continue;
    port.nearest_gpu = std::ranges::min_element(to_gpus, {}, [&](const auto& to) {
                         return std::pair(to.second, uses[to.first]);
                       })->first;
    ++uses[port.nearest_gpu];
    for (Gpu& gpu : host.gpus) {
      const auto distance = to_gpus.find(gpu.pci_bus_id);
      if (distance == to_gpus.end() || (!gpu.near_rails.empty() && distance->second > gpu.rail_distance))
        continue;
      if (distance->second < gpu.rail_distance) gpu.near_rails.clear();
      gpu.near_rails.push_back(port.name());
      gpu.rail_distance = distance->second;
    }
  }
}

void add_cpu_facts(Host& host, hwloc_topology_t topology) {
  host.facts["cpus"] = std::to_string(hwloc_bitmap_weight(hwloc_topology_get_complete_cpuset(topology)));
  host.facts["numa_nodes"] =
      std::to_string(hwloc_bitmap_weight(hwloc_topology_get_complete_nodeset(topology)));
  if (hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0)) {
    if (const char* model = hwloc_obj_get_info_by_name(package, "CPUModel")) {
      host.facts["cpu_model"] = trim(model);
    }
  }
}

}  // namespace

MachineTopology load_topology(const std::string& description) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw_system_error(stored_text("start hwloc"));
  MachineTopology topology(raw, hwloc_topology_destroy);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if ((!description.empty() && hwloc_topology_set_xml(raw, description.c_str()) != 0) ||
      hwloc_topology_load(raw) != 0) {
    throw_system_error(stored_text("read the machine's topology with hwloc"));
  }
  return topology;
}

void add_locality(Host& host, const std::string& description) {
  const MachineTopology topology = load_topology(description);
  add_cpu_facts(host, topology.get());
  const auto device_at = [&](const std::string& bus_id) {
    return hwloc_get_pcidev_by_busidstring(topology.get(), bus_id.c_str());
  };
  // By port, and then by GPU, for those that hwloc knows.
  std::map<std::string, std::map<std::string, int>> distances;
  for (Gpu& gpu : host.gpus) {
    hwloc_obj_t device = device_at(gpu.pci_bus_id);
    if (device == nullptr) continue;
    gpu.near_cpus = as_list(hwloc_get_non_io_ancestor_obj(topology.get(), device)->cpuset);
    for (const Port& port : host.ports) {
      if (hwloc_obj_t adapter = device_at(port.pci_bus_id))
        distances[port.name()][gpu.pci_bus_id] = pci_distance(device, adapter);
    }
  }
  for (Port& port : host.ports) {
    for (const auto& [gpu, distance] : distances[port.name()]) {
      if (port.nearest_gpu.empty() || distance < distances[port.name()][port.nearest_gpu])
        port.nearest_gpu = gpu;
      port.beside_a_gpu = port.beside_a_gpu || distance < across_the_cpu;
    }
  }
  match_gpus_and_rails(host, distances);
}

std::vector<int> allowed_cpu_numbers() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {0};
  std::vector<int> numbers;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) numbers.push_back(static_cast<int>(cpu));
  }
  return numbers;
}

std::string allowed_cpus() {
  const Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int cpu : allowed_cpu_numbers()) hwloc_bitmap_set(bitmap.get(), static_cast<unsigned>(cpu));
  return as_list(bitmap.get());
}

void pin_to_cpus(const std::string& cpus) {
  const Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  const bool listed = !cpus.empty() && hwloc_bitmap_list_sscanf(bitmap.get(), cpus.c_str()) == 0;
  cpu_set_t near;
  cpu_set_t every;
  CPU_ZERO(&near);
  CPU_ZERO(&every);
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    CPU_SET(cpu, &every);
    if (listed && hwloc_bitmap_isset(bitmap.get(), cpu) != 0) CPU_SET(cpu, &near);
  }
  if (sched_setaffinity(0, sizeof near, &near) != 0) sched_setaffinity(0, sizeof every, &every);
}

}  // namespace shakedown
