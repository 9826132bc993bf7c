#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/core/json.h"
#include "lib/core/text.h"

namespace shakedown {

struct Gpu {
  /// For `nvlink_domain`, where the driver could not be asked.
  static constexpr const char* unread = "unknown";

  std::string uuid;
  std::string name;
  std::string pci_bus_id;
  /// Vendor and device, "10de:2330". SXM and PCIe cards share a name but not this.
  std::string pci_id;
  std::string vbios;
  std::uint64_t memory_bytes = 0;
  /// A list such as "0-47,96-143"; empty if unknown.
  std::string near_cpus;
  /// The nearest of the usable rails, and how far they are. Only the order of distances matters.
  Strings near_rails;
  int rail_distance = 0;
  /// Its NVLinks lead to other GPUs, and not to an NVSwitch.
  bool linked_directly = false;
  /// The UUID of an NVLink fabric that reaches beyond the host, if it is in one, and its partition there.
  std::string nvlink_domain;
  unsigned clique = 0;
  /// Its board's.
  std::string serial;
};

/// One port of an RDMA device. Text that could not be read is empty.
struct Port {
  std::string device;
  int number = 1;
  std::string state;
  std::string physical_state;
  std::string link_layer;
  /// Meaningless unless the port is active.
  double rate_gbit_s = 0;
  std::string pci_bus_id;
  std::string firmware;
  std::string subnet_manager_lid;
  std::string nearest_gpu;
  /// Service level, traffic class and adaptive routing, where the driver shows them.
  std::map<std::string, std::string> settings;
  std::string guid;
  /// NCCL_IB_HCA leaves it out.
  bool excluded = false;
  /// For a virtual function: the PCI address of the adapter whose link it shares.
  std::string physical_function;
  /// It shares a PCIe switch with a GPU.
  bool beside_a_gpu = false;
  /// For a bond: its interfaces, and those of them that are down. `rate_gbit_s` is that of the others
  /// together.
  Strings members;
  Strings members_down;
  /// Its adapter's. Only root can read it.
  std::string serial;

  [[nodiscard]] bool active() const { return state == "ACTIVE"; }
  /// "mlx5_0", or "mlx5_0:2" for a later port.
  [[nodiscard]] std::string name() const;
};

/// The fact that counts the GPUs on the PCI bus of a host where CUDA shows none.
inline constexpr const char* gpus_on_pci_fact = "gpus_on_pci";
/// The one `gpu_problem` that is ours, and not the host's.
inline std::string built_without_cuda() {
  return stored_text("this program was built without CUDA and NCCL");
}

struct Host {
  std::string name;
  /// The machine it really is. Differs from `name` only in a rehearsal.
  std::string machine;
  /// In PCI order.
  std::vector<Gpu> gpus;
  std::vector<Port> ports;
  /// Versions and settings, by name.
  std::map<std::string, std::string> facts;
  /// Its ranks, in the order of their GPUs. A position in this list is a slot.
  std::vector<int> ranks;
  /// Of its "system", "board" and "chassis". Only root can read them.
  std::map<std::string, std::string> serials;

  /// Null if it has none of this name.
  [[nodiscard]] const Port* port(const std::string& port_name) const;
  /// The NVLink domain and clique that all its GPUs share with other hosts' GPUs, as "UUID/2"; empty if none.
  [[nodiscard]] std::string clique() const;
  /// Why it shows no GPU.
  [[nodiscard]] std::string gpu_problem() const {
    return facts.contains("gpu_problem") ? facts.at("gpu_problem") : stored_text("none is visible");
  }
};

struct Rank {
  int host = 0;
  /// An index into the host's GPUs, or -1.
  int gpu = -1;
  /// The CPUs that the launcher allowed it.
  std::string launch_cpus;
};

/// The hosts and GPUs of a launch. Every host has the same number of ranks.
struct Cluster {
  std::vector<Host> hosts;
  std::vector<Rank> ranks;
  /// A shape of G GPUs per node uses the first G of these slots.
  std::vector<int> slot_order;
  bool rehearsal = false;
  /// More than 1 only in a rehearsal.
  int ranks_per_gpu = 1;
  Strings warnings;
  /// By host: the leaf switch that it is under, or the set of them where each rail has one; -1 if that is not
  /// known. Empty with no topology.
  std::vector<int> leaves;

  [[nodiscard]] const Host& host(int index) const { return hosts.at(static_cast<std::size_t>(index)); }
  [[nodiscard]] const Host& host_of(int rank) const {
    return host(ranks.at(static_cast<std::size_t>(rank)).host);
  }
  [[nodiscard]] const Gpu* gpu_of(int rank) const;
  /// That of the first rank that has one.
  [[nodiscard]] const Gpu* first_gpu() const;
  [[nodiscard]] int host_count() const { return static_cast<int>(hosts.size()); }
  [[nodiscard]] int ranks_per_host() const { return static_cast<int>(hosts.at(0).ranks.size()); }
  /// The slots of a shape with `gpus_per_node`, ascending.
  [[nodiscard]] std::vector<int> slots_for(int gpus_per_node) const;
  /// "rank 11 (host n2, GPU 3 at 0000:5d:00.0)".
  [[nodiscard]] Message describe_rank(int rank) const;
};

SHAKEDOWN_DECLARE_JSON(Gpu);
SHAKEDOWN_DECLARE_JSON(Port);
SHAKEDOWN_DECLARE_JSON(Host);
SHAKEDOWN_DECLARE_JSON(Rank);
SHAKEDOWN_DECLARE_JSON(Cluster);

/// A part that can be replaced.
struct Component {
  /// "host", "board", "chassis", "gpu" or "port".
  std::string kind;
  /// "GPU 3", or "mlx5_0".
  std::string name;
  std::string model;
  /// A UUID or a GUID.
  std::string identity;
  std::string address;
  std::string firmware;
  std::string serial;
};

/// The host itself comes first.
std::vector<Component> components_of(const Host& host);

/// The names of the hosts in each clique.
std::map<std::string, Strings> hosts_by_clique(const Cluster& cluster);
/// The indices of the hosts that NVLink joins, in the order of their first. Any other host is alone in its
/// set.
std::vector<std::vector<int>> nvlink_domains(const Cluster& cluster);

/// All GPU indices, ordered so that every prefix sits near as many distinct rails as it can. With fewer rails
/// than GPUs, "the first G" may share a rail and so measure half of what G GPUs can do.
std::vector<int> order_by_rails(const std::vector<Gpu>& gpus);

/// How many distinct rails are nearest to the `chosen` GPUs, at most one for each.
int distinct_rails(const std::vector<Gpu>& gpus, const std::vector<int>& chosen);

}  // namespace shakedown
