#include "lib/cluster/ports.h"

#include <fmt/core.h>

#include "lib/core/units.h"

namespace shakedown {
namespace {

/// "4: ACTIVE" without its number.
std::string state_name(const Path& file) {
  const std::string text = read_system_file(file).value_or("");
  return std::string(trim(text.substr(text.find(':') + 1)));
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
  for (const auto& [name, file] : {std::pair{"subnet_manager_service_level", folder / "sm_sl"},
                                   std::pair{"traffic_class", device / "tc" / number / "traffic_class"}}) {
    if (const auto value = read_system_file(file); value && !value->empty()) port.settings[name] = *value;
  }
  return port;
}

double top_rate(const std::vector<Port>& ports) {
  double top = 0;
  for (const Port& port : ports) top = std::max(top, port.active() ? port.rate_gbit_s : 0);
  return top;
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
  const double top = top_rate(ports);
  std::erase_if(rails,
                [&](const Port& port) { return !port.active() || port.rate_gbit_s < top || top <= 0; });
  return rails;
}

Message describe_port(const Port& port, const std::vector<Port>& all) {
  if (!port.active())
    return tr("{} ({})", port.state == "DOWN" ? tr("down") : lower(port.state), port.physical_state);
  if (port.rate_gbit_s >= top_rate(all)) return tr("{:g}G {} rail", port.rate_gbit_s, port.link_layer);
  return tr("{:g}G {}, slower than the rails", port.rate_gbit_s, port.link_layer);
}

}  // namespace shakedown
