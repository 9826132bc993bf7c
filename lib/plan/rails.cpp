#include "lib/plan/rails.h"

#include "lib/cluster/ports.h"
#include "lib/core/error.h"

namespace shakedown {

namespace {

std::vector<Port> in_pci_order(std::vector<Port> ports) {
  std::ranges::stable_sort(ports, [](const Port& a, const Port& b) { return a.pci_bus_id < b.pci_bus_id; });
  return ports;
}

/// For a host with more or fewer adapters, where counting would pair every later one wrongly.
std::string counterpart(const Port& wanted, const Host& host, bool by_address) {
  for (const Port& port : host.ports) {
    const bool same = by_address ? port.pci_bus_id == wanted.pci_bus_id : port.device == wanted.device;
    if (same && port.number == wanted.number) return port.name();
  }
  return "";
}

/// Each place is as good as its best port on any host, so that a faulty one does not make it a side rail.
void mark_side_rails(std::vector<Rail>& rails, std::vector<Port> places, const Cluster& cluster) {
  for (std::size_t index = 0; index < rails.size(); ++index) {
    Port& place = places[index];
    place.rate_gbit_s = best_rate_gbit_s(rails[index], cluster);
    place.state = has_active_port(rails[index], cluster) ? "ACTIVE" : "DOWN";
    for (std::size_t host = 0; host < cluster.hosts.size(); ++host) {
      const Port* port = cluster.hosts[host].port(rails[index].ports[host]);
      place.beside_a_gpu = place.beside_a_gpu || (port != nullptr && port->beside_a_gpu);
      place.excluded = place.excluded && (port == nullptr || port->excluded);
    }
  }
  const std::vector<Port> chosen = usable_rails(places);
  for (Rail& rail : rails) rail.side = std::ranges::count(chosen, rail.name, &Port::name) == 0;
}

/// Ports that the model lacks are no rails, and are listed so.
void add_stray_ports(std::vector<Rail>& rails, const Cluster& cluster) {
  std::map<std::string, Rail> strays;
  for (std::size_t host = 0; host < cluster.hosts.size(); ++host) {
    for (const Port& port : cluster.hosts[host].ports) {
      if (std::ranges::any_of(rails, [&](const Rail& rail) { return rail.ports[host] == port.name(); }))
        continue;
      const bool taken = std::ranges::count(rails, port.name(), &Rail::name) > 0;
      const std::string name = taken ? cluster.hosts[host].name + "/" + port.name() : port.name();
      strays.try_emplace(name, Rail{name, Strings(cluster.hosts.size()), true}).first->second.ports[host] =
          port.name();
    }
  }
  for (auto& [name, rail] : strays) rails.push_back(std::move(rail));
}

std::vector<Rail> rails_by_position(const Cluster& cluster) {
  const std::vector<Port> model = in_pci_order(model_host(cluster).ports);
  std::vector<Rail> rails(model.size());
  for (const Host& host : cluster.hosts) {
    const std::vector<Port> own = in_pci_order(host.ports);
    const bool by_address = std::ranges::any_of(model, [&](const Port& port) {
      return !port.pci_bus_id.empty() && !counterpart(port, host, true).empty();
    });
    for (std::size_t index = 0; index < model.size(); ++index) {
      const Port& wanted = model[index];
      rails[index].name = wanted.name();
      rails[index].ports.push_back(own.size() == model.size()
                                       ? own[index].name()
                                       : counterpart(wanted, host, by_address && !wanted.pci_bus_id.empty()));
    }
  }
  mark_side_rails(rails, model, cluster);
  add_stray_ports(rails, cluster);
  std::ranges::sort(rails, [](const Rail& a, const Rail& b) { return natural_less(a.name, b.name); });
  return rails;
}

const Strings& list_for(const Host& host, const NamedPorts& named) {
  for (const std::string& key : {host.name, host.machine, std::string()}) {
    if (const auto found = named.find(key); found != named.end()) return found->second;
  }
  throw Error("no devices are named for host {}; add it to --host-devices, or pass --devices for the rest",
              host.name);
}

std::vector<Rail> rails_by_name(const Cluster& cluster, const NamedPorts& named) {
  Strings hosts;
  Strings ports;
  for (const Host& host : cluster.hosts) {
    hosts.push_back(host.name);
    if (cluster.rehearsal) add_once(hosts, host.machine);
    for (const Port& port : host.ports) add_once(ports, port.name());
  }
  for (const auto& [host, list] : named) {
    if (!host.empty()) one_of("host", host, hosts);
    for (const std::string& port : list) one_of("device", port, ports);
  }
  std::vector<Rail> rails;
  for (const std::string& port : list_for(cluster.hosts[0], named)) rails.push_back({port});
  for (const Host& host : cluster.hosts) {
    const Strings& list = list_for(host, named);
    if (list.size() != rails.size()) {
      throw Error("the lists of devices differ in length: {} for {}, {} for {}", rails.size(),
                  cluster.hosts[0].name, list.size(), host.name);
    }
    for (std::size_t index = 0; index < list.size(); ++index) rails[index].ports.push_back(list[index]);
  }
  return rails;
}

}  // namespace

std::vector<Rail> match_rails(const Cluster& cluster, const NamedPorts& named) {
  return named.empty() ? rails_by_position(cluster) : rails_by_name(cluster, named);
}

std::vector<LostRail> lost_rails(const Cluster& cluster) {
  std::vector<LostRail> lost;
  for (const Rail& rail : match_rails(cluster)) {
    for (std::size_t index = 0; index < cluster.hosts.size() && !rail.side; ++index) {
      const Host& host = cluster.hosts[index];
      const Port* port = host.port(rail.ports[index]);
      if (port != nullptr ? !port->active() : !host.ports.empty()) lost.push_back({&host, rail.name, port});
    }
  }
  return lost;
}

std::set<HostGpu> gpus_with_no_rail_beside(const Cluster& cluster) {
  std::map<std::vector<int>, int> with_distances;
  for (const Host& host : cluster.hosts) ++with_distances[rail_distances(host)];
  std::set<const Host*> explained{&model_host(cluster)};
  for (const LostRail& lost : lost_rails(cluster)) explained.insert(lost.host);
  std::set<HostGpu> far;
  for (const Host& host : cluster.hosts) {
    const std::vector<int> distances = rail_distances(host);
    if (with_distances[distances] == 1 && !explained.contains(&host)) continue;
    for (int gpu = 0; gpu < std::ssize(distances); ++gpu)
      if (distances.begin()[gpu] > std::ranges::min(distances)) far.emplace(host.name, gpu);
  }
  return far;
}

double best_rate_gbit_s(const Rail& rail, const Cluster& cluster) {
  double best = 0;
  for (std::size_t host = 0; host < rail.ports.size(); ++host) {
    const Port* port = cluster.hosts[host].port(rail.ports[host]);
    if (port != nullptr && port->active()) best = std::max(best, port->rate_gbit_s);
  }
  return best;
}

bool has_active_port(const Rail& rail, const Cluster& cluster) {
  for (std::size_t host = 0; host < rail.ports.size(); ++host) {
    const Port* port = cluster.hosts[host].port(rail.ports[host]);
    if (port != nullptr && port->active()) return true;
  }
  return false;
}

}  // namespace shakedown
