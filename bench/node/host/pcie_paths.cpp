#include "bench/node/host/pcie_paths.h"

#include "lib/cluster/ports.h"

namespace shakedown {

std::vector<PciePath> pcie_paths(const CheckJob& item) {
  std::vector<PciePath> paths;
  const auto add = [&](PciePath path, const std::string& address) {
    std::error_code absent;
    Path folder = std::filesystem::canonical(item.devices.root / "sys/bus/pci/devices" / address, absent);
    for (; !absent && std::filesystem::exists(folder / "vendor"); folder = folder.parent_path())
      path.devices.push_back(folder);
    if (!path.devices.empty()) paths.push_back(std::move(path));
  };
  const Host host = item.host();
  for (const Port& rail : rails_with_a_link(host)) {
    add({rail.name(), rail.rate_gbit_s},
        rail.physical_function.empty() ? rail.pci_bus_id : rail.physical_function);
  }
  for (std::size_t gpu = 0; gpu < host.gpus.size(); ++gpu)
    add({fmt::format("GPU {}", gpu)}, host.gpus[gpu].pci_bus_id);
  return paths;
}

}  // namespace shakedown
