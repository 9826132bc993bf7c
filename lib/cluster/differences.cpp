#include "lib/cluster/differences.h"

#include <fmt/format.h>

#include "lib/cluster/ports.h"

namespace shakedown {
namespace {

/// For each trait, the hosts that have each value of it.
using Census = std::map<std::string, std::map<std::string, Strings>>;

Census take_census(const Cluster& cluster) {
  std::vector<Traits> all;
  Census census;
  const std::string absent = stored_text("absent");
  for (const Host& host : cluster.hosts) {
    for (const auto& [name, value] : all.emplace_back(traits_of(host))) census[name];
  }
  for (auto& [name, values] : census) {
    const Strings words = split(name, " ");
    const bool is_a_port_setting = words.size() == 3 && words[0] == "port";
    for (std::size_t index = 0; index < all.size(); ++index) {
      // That a port is down or absent is one difference, however many settings go with it.
      const Port* port = is_a_port_setting ? cluster.hosts[index].port(words[1]) : nullptr;
      if (is_a_port_setting && (port == nullptr || !port->active())) continue;
      const auto found = all[index].find(name);
      values[found == all[index].end() ? absent : found->second].push_back(cluster.hosts[index].name);
    }
  }
  return census;
}

auto commonest(const std::map<std::string, Strings>& values, const Host& model) {
  return std::ranges::max_element(values, {}, [&](const auto& value) {
    return std::pair(value.second.size(), has(value.second, model.name));
  });
}

template <typename Item>
void put_distinct(Traits& traits, const std::string& name, const std::vector<Item>& items,
                  std::string Item::*field) {
  Strings values;
  for (const Item& item : items)
    if (!(item.*field).empty()) add_once(values, item.*field);
  std::ranges::sort(values);
  if (!values.empty()) traits[name] = join(values, " and ");
}

}  // namespace

std::string describe_rails(const Host& host) {
  const std::vector<Port> rails = usable_rails(host.ports);
  if (rails.empty()) return stored_text("none");
  Strings names;
  for (const Port& rail : rails) names.push_back(rail.name());
  return fmt::format("{}x{:g}G {} ({})", rails.size(), rails[0].rate_gbit_s, rails[0].link_layer,
                     join(names));
}

Traits traits_of(const Host& host) {
  Traits traits = host.facts;
  if (!host.gpus.empty()) traits["gpus"] = std::to_string(host.gpus.size());
  put_distinct(traits, "gpu_model", host.gpus, &Gpu::name);
  put_distinct(traits, "gpu_pci_id", host.gpus, &Gpu::pci_id);
  put_distinct(traits, "vbios", host.gpus, &Gpu::vbios);
  traits["rails"] = describe_rails(host);
  const std::vector<Port> rails = usable_rails(host.ports);
  put_distinct(traits, "rail_firmware", rails, &Port::firmware);
  for (const Port& port : host.ports) {
    traits["port " + port.name()] = describe_port(port, rails).english();
    if (!port.active()) continue;
    if (port.link_layer == "InfiniBand") {
      traits[fmt::format("port {} subnet_manager_lid", port.name())] = port.subnet_manager_lid;
    }
    for (const auto& [name, value] : port.settings) {
      traits[fmt::format("port {} {}", port.name(), name)] = value;
    }
  }
  return traits;
}

HostComparison compare_hosts(const Cluster& cluster) {
  HostComparison comparison{.model = model_host(cluster)};
  for (const auto& [name, values] : take_census(cluster)) {
    const auto& [usual, majority] = *commonest(values, comparison.model);
    comparison.usual[name] = usual;
    for (const auto& [value, hosts] : values) {
      if (value == usual) continue;
      comparison.differences.push_back(
          {hosts, tr("{} is {}, and {} on {}", name, Message::stored(value), Message::stored(usual),
                     majority.size() == 1 ? majority[0] : tr("{} other hosts", majority.size()))});
    }
  }
  return comparison;
}

}  // namespace shakedown
