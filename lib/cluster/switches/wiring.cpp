#include <set>

#include "lib/cluster/switches/naming.h"
#include "lib/cluster/switches/topology.h"

namespace shakedown {
namespace {

/// A switch is known by its GUID, or else by its name.
using SwitchKey = std::pair<std::uint64_t, std::string>;

SwitchKey key_of(const DumpedPort& plug) { return {plug.guid, plug.guid == 0 ? plug.description : ""}; }

bool end_less(const CableEnd& a, const CableEnd& b) {
  if (a.at_switch != b.at_switch) return a.at_switch < b.at_switch;
  return a.port != b.port ? natural_less(a.port, b.port) : natural_less(a.host, b.host);
}

void index_cables(Topology& topology) {
  std::ranges::sort(topology.cables, end_less, &Cable::upper);
  for (std::size_t index = 0; index < topology.cables.size(); ++index) {
    const Cable& cable = topology.cables[index];
    for (const int end : std::set{cable.lower.at_switch, cable.upper.at_switch})
      if (end != nowhere) topology.switches[static_cast<std::size_t>(end)].cables.push_back(index);
    if (!cable.lower.host.empty()) topology.hosts[cable.lower.host].cables.push_back(index);
  }
  find_structure(topology);
}

/// Makes one cable of all the sightings of it.
class CableMerger {
 public:
  CableMerger(const TopologyDump& dump, const HostNamer& namer, Wiring& wiring)
      : dump_(dump), namer_(namer), wiring_(wiring), topology_(wiring.cabled) {
    find_switches();
    for (const SeenCable& cable : dump.cables) {
      add(cable.near, cable.far, cable, true);
      add(cable.far, cable.near, cable, false);
    }
    for (const SeenErrors& seen : dump.errors) add_errors(seen);
    for (const auto& [key, socket] : sockets_) keep(socket);
    for (const auto& [key, seen] : loose_errors_) wiring.other_errors.push_back(seen);
    index_cables(topology_);
  }

 private:
  /// What is plugged into one port of a switch.
  struct Socket {
    Cable cable;
    /// The switch's own record has it, or its tool gives no such record.
    bool listed = false;
    bool disputed = false;
  };

  void find_switches() {
    std::map<SwitchKey, std::string> names;
    for (const SeenCable& cable : dump_.cables) {
      for (const DumpedPort* plug : {&cable.near, &cable.far}) {
        const auto ports = dump_.port_counts.find(plug->guid);
        if (plug->of_a_switch || describes_a_switch(plug->description) ||
            (ports != dump_.port_counts.end() && ports->second > 2))
          names[key_of(*plug)] = std::max(names[key_of(*plug)], switch_name_in(plug->description));
      }
    }
    std::map<std::string, int> uses;
    for (const auto& [key, name] : names) ++uses[name];
    std::vector<std::pair<std::string, SwitchKey>> order;
    // Unmanaged switches all have their maker's name.
    for (const auto& [key, name] : names) {
      order.emplace_back(uses[name] > 1 || name.empty() ? fmt::format("{} 0x{:016x}", name, key.first) : name,
                         key);
    }
    std::ranges::sort(order, [](const auto& a, const auto& b) { return natural_less(a.first, b.first); });
    for (const auto& [name, key] : order) {
      switches_[key] = static_cast<int>(topology_.switches.size());
      Switch& made = topology_.switches.emplace_back(Switch{name});
      if (dump_.port_counts.contains(key.first)) made.port_count = dump_.port_counts.at(key.first);
      if (dump_.routes.contains(key.first)) made.routes = dump_.routes.at(key.first);
    }
  }

  [[nodiscard]] CableEnd end_of(const DumpedPort& plug) const {
    const auto found = switches_.find(key_of(plug));
    return found == switches_.end()
               ? namer_.adapter(plug)
               : CableEnd{.at_switch = found->second, .port = plug.port, .guid = plug.guid};
  }

  void add(const DumpedPort& own, const DumpedPort& other, const SeenCable& seen, bool listed) {
    if (!switches_.contains(key_of(own))) return;
    if (describes_an_aggregation_node(other.description)) {
      // It takes a port that no cable could.
      Switch& holder = topology_.switches[static_cast<std::size_t>(switches_[key_of(own)])];
      if (own.port == std::to_string(holder.port_count)) --holder.port_count;
      return;
    }
    const Cable cable{end_of(other), end_of(own), seen.rate, seen.active};
    Socket& socket = sockets_.try_emplace({cable.upper.at_switch, own.port}, Socket{cable}).first->second;
    socket.listed = socket.listed || listed || seen.asks_only_hosts;
    CableEnd& known = socket.cable.lower;
    const auto identity = [](const CableEnd& end) {
      return std::tie(end.guid, end.host, end.adapter, end.port);
    };
    const bool same = known.guid != 0 && cable.lower.guid != 0 ? known.guid == cable.lower.guid
                                                               : known.host == cable.lower.host;
    socket.disputed = socket.disputed || !same || (known.at_switch != nowhere && known.port != other.port);
    if (identity(known) < identity(cable.lower)) known = cable.lower;
    // The worse of two sightings stands.
    if (const double rate = socket.cable.rate.gbit_s();
        rate == 0 || (seen.rate.gbit_s() > 0 &&
                      std::pair(seen.rate.gbit_s(), seen.rate) < std::pair(rate, socket.cable.rate)))
      socket.cable.rate = seen.rate;
    socket.cable.active = socket.cable.active && seen.active;
    if (other.guid != 0 && known.at_switch == nowhere) adapters_[other.guid] = &known;
  }

  void add_errors(const SeenErrors& seen) {
    const auto socket = sockets_.find({end_of(seen.plug).at_switch, seen.plug.port});
    const auto adapter = adapters_.find(seen.plug.guid);
    ErrorCounts& counts =
        socket != sockets_.end() ? socket->second.cable.upper.errors
        : adapter != adapters_.end()
            ? adapter->second->errors
            : loose_errors_.try_emplace({seen.plug.guid, seen.plug.port}, seen).first->second.counts;
    for (const auto& [name, count] : seen.counts) counts[name] = std::max(counts[name], count);
  }

  void keep(const Socket& socket) {
    Cable cable = socket.cable;
    if (socket.disputed) wiring_.conflicts.push_back(topology_.describe(cable.upper));
    // A switch lists each of its cables, unless the dump lacks a part.
    wiring_.partial = wiring_.partial || !socket.listed;
    if (!cable.of_a_host()) {
      if (end_less(cable.upper, cable.lower)) return;
      cable.lower.errors = sockets_.at({cable.lower.at_switch, cable.lower.port}).cable.upper.errors;
    }
    topology_.cables.push_back(std::move(cable));
  }

  const TopologyDump& dump_;
  const HostNamer& namer_;
  Wiring& wiring_;
  Topology& topology_;
  std::map<SwitchKey, int> switches_;
  std::map<std::pair<int, std::string>, Socket> sockets_;
  std::map<std::uint64_t, CableEnd*> adapters_;
  std::map<std::pair<std::uint64_t, std::string>, SeenErrors> loose_errors_;
};

/// A tree says more of the switches than blocks do, so it stands alone where there are both.
Topology declared_topology(const std::vector<DeclaredSwitch>& declared, const HostNamer& namer) {
  Topology topology{.of_blocks = !declared.empty() && std::ranges::all_of(declared, &DeclaredSwitch::block)};
  std::map<std::string, int, decltype(&natural_less)> indices(natural_less);
  for (const DeclaredSwitch& one : declared) {
    if (one.block != topology.of_blocks) continue;
    indices[one.name];
    for (const std::string& child : one.children) indices[child];
  }
  for (auto& [name, index] : indices) {
    index = static_cast<int>(topology.switches.size());
    topology.switches.push_back({name});
  }
  std::set<std::tuple<int, int, std::string>> links;
  for (const DeclaredSwitch& one : declared) {
    if (one.block != topology.of_blocks) continue;
    for (const std::string& host : one.hosts) links.emplace(indices[one.name], nowhere, namer.host(host));
    for (const std::string& child : one.children) links.emplace(indices[one.name], indices[child], "");
  }
  for (const auto& [upper, lower, host] : links)
    topology.cables.push_back({{.at_switch = lower, .host = host}, {upper}});
  index_cables(topology);
  return topology;
}

}  // namespace

Wiring wiring_of(const TopologyDump& dump, const Strings& measured,
                 const std::vector<const Host*>& inventory) {
  const HostNamer namer(measured, inventory, dump);
  Wiring wiring{.declared = declared_topology(dump.declared, namer),
                .tools = dump.tools,
                .partial = dump.cut_off,
                .lacks_counters = dump.lacks_counters};
  std::ranges::sort(wiring.tools);
  const CableMerger merger(dump, namer, wiring);
  const auto placed = [&](const Topology& topology) {
    return std::ranges::count_if(measured,
                                 [&](const std::string& host) { return topology.rack_of(host) != nowhere; });
  };
  wiring.goes_by_cables = !wiring.cabled.cables.empty() && placed(wiring.cabled) >= placed(wiring.declared);
  return wiring;
}

}  // namespace shakedown
