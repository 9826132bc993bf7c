#include <hwloc.h>
#include <sched.h>

#include "lib/cluster/ports.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Topology load_topology(const std::string& description) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw_system_error(stored_text("start hwloc"));
  Topology topology(raw, hwloc_topology_destroy);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  if ((!description.empty() && hwloc_topology_set_xml(raw, description.c_str()) != 0) ||
      hwloc_topology_load(raw) != 0) {
    throw_system_error(stored_text("read the machine's topology with hwloc"));
  }
  return topology;
}

std::string as_list(hwloc_const_bitmap_t bitmap) {
  std::string list(static_cast<std::size_t>(hwloc_bitmap_list_snprintf(nullptr, 0, bitmap)), '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap);
  return list;
}

/// Crossing the CPU costs more than any number of PCIe hops, and crossing sockets more again. Hops count only
/// below one host bridge: beyond it all paths are alike.
int pci_distance(hwloc_obj_t from, hwloc_obj_t to) {
  int hops = 0;
  for (hwloc_obj_t above = from; above != nullptr; above = above->parent, ++hops) {
    for (hwloc_obj_t other = to; other != nullptr; other = other->parent) {
      if (other != above) continue;
      if (above->type == HWLOC_OBJ_BRIDGE) return hops;
      return above->type == HWLOC_OBJ_MACHINE ? 300 : above->type == HWLOC_OBJ_PACKAGE ? 200 : 100;
    }
  }
  return 300;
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

void add_locality(Host& host, const std::string& description) {
  const Topology topology = load_topology(description);
  add_cpu_facts(host, topology.get());
  const auto device_at = [&](const std::string& bus_id) {
    return hwloc_get_pcidev_by_busidstring(topology.get(), bus_id.c_str());
  };
  Strings rails;
  for (const Port& rail : usable_rails(host.ports)) rails.push_back(rail.name());
  std::map<std::string, int> port_distances;
  for (Gpu& gpu : host.gpus) {
    hwloc_obj_t device = device_at(gpu.pci_bus_id);
    if (device == nullptr) continue;
    gpu.near_cpus = as_list(hwloc_get_non_io_ancestor_obj(topology.get(), device)->cpuset);
    for (Port& port : host.ports) {
      hwloc_obj_t adapter = device_at(port.pci_bus_id);
      if (adapter == nullptr) continue;
      const int distance = pci_distance(device, adapter);
      if (port.nearest_gpu.empty() || distance < port_distances[port.name()]) {
        port.nearest_gpu = gpu.pci_bus_id;
        port_distances[port.name()] = distance;
      }
      if (!has(rails, port.name()) || (!gpu.near_rails.empty() && distance > gpu.rail_distance)) continue;
      if (distance < gpu.rail_distance) gpu.near_rails.clear();
      gpu.near_rails.push_back(port.name());
      gpu.rail_distance = distance;
    }
  }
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
