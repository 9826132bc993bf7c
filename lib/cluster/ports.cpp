#include "lib/cluster/ports.h"

#include <fmt/format.h>

#include <numeric>
#include <set>
#include <tuple>

#include "lib/core/units.h"

namespace shakedown {
namespace {

/// "4: ACTIVE" without its number.
std::string state_name(const Path& file) {
  const std::string text = read_system_file(file).value_or("");
  return std::string(trim(text.substr(text.find(':') + 1)));
}

/// sysfs gives a bond the rate of one member, whether the others are up or not.
void read_bond(Port& port, const Path& interfaces, const std::string& interface) {
  const Path own = interfaces / interface;
  std::error_code absent;
  const Path bond = std::filesystem::exists(own / "master/bonding", absent) ? own / "master" : own;
  port.members = split(read_system_file(bond / "bonding/slaves").value_or(""), " ");
  const bool one_at_a_time =
      read_system_file(bond / "bonding/mode").value_or("").starts_with("active-backup");
  double rate_gbit_s = 0;
  for (const std::string& member : port.members) {
    if (read_system_file(interfaces / member / "bonding_slave/mii_status").value_or("up") != "up" ||
        read_system_file(interfaces / member / "operstate") == "down") {
      port.members_down.push_back(member);
      continue;
    }
    const double mbit_s = to_number(read_system_file(interfaces / member / "speed").value_or("")).value_or(0);
    const double gbit_s = mbit_s > 0 ? mbit_s / 1000 : port.rate_gbit_s;
    rate_gbit_s = one_at_a_time ? std::max(rate_gbit_s, gbit_s) : rate_gbit_s + gbit_s;
  }
  if (rate_gbit_s > 0) port.rate_gbit_s = rate_gbit_s;
}

/// On InfiniBand it ends the port's first GID. Other ports have only their adapter's.
std::string guid_of(const Path& device, const Path& folder, bool infiniband) {
  std::string digits = read_system_file(infiniband ? folder / "gids/0" : device / "node_guid").value_or("");
  std::erase(digits, ':');
  return digits.size() < 16 ? "" : "0x" + digits.substr(digits.size() - 16);
}

Port read_port(const Path& device, const std::string& number) {
  const Path folder = device / "ports" / number;
  Port port;
  port.device = device.filename();
  port.number = static_cast<int>(to_unsigned(number).value_or(1));
  port.state = state_name(folder / "state");
  port.physical_state = state_name(folder / "phys_state");
  port.link_layer = read_system_file(folder / "link_layer").value_or("");
  const std::string rate = read_system_file(folder / "rate").value_or("");
  port.rate_gbit_s = to_number(rate.substr(0, rate.find(' '))).value_or(0);
  port.firmware = read_system_file(device / "fw_ver").value_or("");
  port.subnet_manager_lid = read_system_file(folder / "sm_lid").value_or("");
  std::error_code no_link;
  port.pci_bus_id = std::filesystem::read_symlink(device / "device", no_link).filename();
  port.physical_function = std::filesystem::read_symlink(device / "device/physfn", no_link).filename();
  port.guid = guid_of(device, folder, port.link_layer == "InfiniBand");
  if (const auto interface = read_system_file(folder / "gid_attrs/ndevs/0");
      interface && port.link_layer == "Ethernet")
    read_bond(port, device.parent_path().parent_path() / "net", *interface);
  for (const auto& [name, file] : {std::pair{"subnet_manager_service_level", folder / "sm_sl"},
                                   std::pair{"traffic_class", device / "tc" / number / "traffic_class"}}) {
    if (const auto value = read_system_file(file); value && !value->empty()) port.settings[name] = *value;
  }
  return port;
}

/// Less the virtual functions whose link another port stands for already.
std::vector<Port> distinct_links(std::vector<Port> ports) {
  std::set<std::pair<std::string, int>> links;
  for (const Port& port : ports)
    if (port.physical_function.empty()) links.emplace(port.pci_bus_id, port.number);
  std::vector<Port> distinct;
  for (Port& port : ports) {
    if (port.physical_function.empty() || links.emplace(port.physical_function, port.number).second)
      distinct.push_back(std::move(port));
  }
  return distinct;
}

}  // namespace

Strings list_folder(const Path& folder) {
  Strings names;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names, natural_less);
  return names;
}

std::vector<Port> read_ports(const Path& root) {
  const Path devices = root / "sys/class/infiniband";
  std::vector<Port> ports;
  for (const std::string& device : list_folder(devices)) {
    for (const std::string& number : list_folder(devices / device / "ports")) {
      ports.push_back(read_port(devices / device, number));
    }
  }
  return ports;
}

std::vector<Port> usable_rails(const std::vector<Port>& ports) {
  std::vector<Port> rails = ports;
  std::erase_if(rails,
                [](const Port& port) { return !port.active() || port.excluded || port.rate_gbit_s <= 0; });
  rails = distinct_links(std::move(rails));
  // InfiniBand wins a tie, and then the higher rate.
  const auto kind_of = [](const Port& port) {
    return std::tuple(port.link_layer == "InfiniBand", port.rate_gbit_s, port.link_layer);
  };
  std::map<decltype(kind_of({})), double, std::greater<>> weights;
  for (const Port& port : rails) weights[kind_of(port)] += port.rate_gbit_s * (port.beside_a_gpu ? 2 : 1);
  const auto best = std::ranges::max_element(weights, {}, [](const auto& kind) { return kind.second; });
  std::erase_if(rails, [&](const Port& port) { return kind_of(port) != best->first; });
  if (2 * std::ranges::count(rails, true, &Port::beside_a_gpu) >= std::ssize(rails))
    std::erase_if(rails, [](const Port& port) { return !port.beside_a_gpu; });
  return rails;
}

std::vector<Port> rails_with_a_link(const Host& host) {
  std::vector<Port> rails = usable_rails(host.ports);
  for (const Port& port : rails.empty() ? std::vector<Port>{} : distinct_links(host.ports)) {
    if (port.beside_a_gpu && port.active() && !port.excluded && port.link_layer == rails[0].link_layer &&
        port.rate_gbit_s > 0 && port.rate_gbit_s != rails[0].rate_gbit_s)
      rails.push_back(port);
  }
  return rails;
}

std::vector<int> rail_distances(const Host& host) {
  std::vector<int> distances;
  for (const Gpu& gpu : host.gpus) distances.push_back(gpu.rail_distance);
  return distances;
}

const Host& model_host(const Cluster& cluster) {
  std::map<std::size_t, int> with_ports;
  std::map<std::vector<int>, int> with_distances;
  for (const Host& host : cluster.hosts) {
    ++with_ports[host.ports.size()];
    ++with_distances[rail_distances(host)];
  }
  // In a tie the better host wins, since adapters get lost, or are put in a worse slot.
  return *std::ranges::max_element(cluster.hosts, {}, [&](const Host& host) {
    const std::vector<int> distances = rail_distances(host);
    return std::tuple(host.ports.empty() ? 0 : with_ports[host.ports.size()], host.ports.size(),
                      usable_rails(host.ports).size(), with_distances[distances],
                      -std::reduce(distances.begin(), distances.end()));
  });
}

Message describe_port(const Port& port, const std::vector<Port>& rails) {
  if (!port.active())
    return tr("{} ({})", port.state == "DOWN" ? tr("down") : lower(port.state), port.physical_state);
  if (port.excluded) return tr("{:g}G {}, left out by NCCL_IB_HCA", port.rate_gbit_s, port.link_layer);

  if (std::ranges::count(rails, port.name(), &Port::name) > 0)
    return tr("{:g}G {} rail", port.rate_gbit_s, port.link_layer);
  if (!rails.empty() && port.rate_gbit_s < rails[0].rate_gbit_s)
    return tr("{:g}G {}, slower than the rails", port.rate_gbit_s, port.link_layer);
  return tr("{:g}G {}, not one of the rails", port.rate_gbit_s, port.link_layer);
}

}  // namespace shakedown
