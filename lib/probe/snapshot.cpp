#include "lib/probe/snapshot.h"

#include "lib/inventory/ports.h"

namespace shakedown {

void add_system_snapshot(Host& host, const Path& root) {
  host.ports = read_ports(root);
  if (const auto kernel = read_system_file(root / "proc/sys/kernel/osrelease"))
    host.facts["kernel"] = *kernel;
  for (Gpu& gpu : host.gpus) {
    const Path device = root / "sys/bus/pci/devices" / gpu.pci_bus_id;
    const std::string vendor = read_system_file(device / "vendor").value_or("");
    const std::string model = read_system_file(device / "device").value_or("");
    if (gpu.pci_id.empty() && vendor.starts_with("0x") && model.starts_with("0x")) {
      gpu.pci_id = vendor.substr(2) + ":" + model.substr(2);
    }
  }
}

}  // namespace shakedown
