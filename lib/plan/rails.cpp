#include "lib/plan/rails.h"

#include "lib/core/error.h"

namespace shakedown {

namespace {

std::vector<Port> in_pci_order(std::vector<Port> ports) {
  std::ranges::stable_sort(ports, [](const Port& a, const Port& b) { return a.pci_bus_id < b.pci_bus_id; });
  return ports;
}

/// For a host that lacks an adapter, where counting would pair every later one wrongly.
std::string counterpart(const Port& wanted, const Host& host) {
  for (const Port& port : host.ports) {
    const bool same =
        wanted.pci_bus_id.empty() ? port.device == wanted.device : port.pci_bus_id == wanted.pci_bus_id;
    if (same && port.number == wanted.number) return port.name();
  }
  return "";
}

/// The rails are the fastest ports of one link layer: that in which those carry the most.
void mark_side_rails(std::vector<Rail>& rails, const std::vector<Port>& model, const Cluster& cluster) {
  struct Fastest {
    double rate_gbit_s = 0;
    int count = 0;
  };
  std::map<std::string, Fastest, std::greater<>> by_layer;  // InfiniBand wins a tie.
  for (std::size_t index = 0; index < rails.size(); ++index) {
    const double rate = best_rate_gbit_s(rails[index], cluster);
    Fastest& fastest = by_layer[model[index].link_layer];
    if (rate > fastest.rate_gbit_s) fastest = {rate, 0};
    if (rate == fastest.rate_gbit_s) ++fastest.count;
  }
  const auto best = std::ranges::max_element(by_layer, [](const auto& a, const auto& b) {
    return a.second.rate_gbit_s * a.second.count < b.second.rate_gbit_s * b.second.count;
  });
  for (std::size_t index = 0; index < rails.size(); ++index) {
    Rail& rail = rails[index];
    rail.side = model[index].link_layer != best->first ||
                best_rate_gbit_s(rail, cluster) < best->second.rate_gbit_s || !has_active_port(rail, cluster);
  }
}

std::vector<Rail> rails_by_position(const Cluster& cluster) {
  const auto fewer = [](const Host& a, const Host& b) { return a.ports.size() < b.ports.size(); };
  const std::vector<Port> model = in_pci_order(std::ranges::max_element(cluster.hosts, fewer)->ports);
  std::vector<Rail> rails(model.size());
  for (const Host& host : cluster.hosts) {
    const std::vector<Port> own = in_pci_order(host.ports);
    for (std::size_t index = 0; index < model.size(); ++index) {
      rails[index].name = model[index].name();
      rails[index].ports.push_back(own.size() == model.size() ? own[index].name()
                                                              : counterpart(model[index], host));
    }
  }
  mark_side_rails(rails, model, cluster);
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
