#include <fstream>

#include "bench/node/host/host.h"
#include "bench/node/host/pcie_paths.h"
#include "lib/cluster/ports.h"
#include "lib/core/fields.h"

namespace shakedown {
namespace {

/// The first of that name, in a file of /proc.
std::string proc_field(const Path& file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);)
    if (const Field field(line); field.key == key) return std::string(field.value);
  return "";
}

/// "0,0,0,0,1,1,1,1": the NUMA node of each GPU.
std::string numa_layout(const CheckJob& item) {
  Strings nodes;
  for (const PciePath& path : pcie_paths(item))
    if (path.is_a_gpu()) nodes.push_back(read_system_file(path.devices[0] / "numa_node").value_or("?"));
  return join(nodes, ",");
}

}  // namespace

double number_in_file(const Path& file) { return leading_number(read_system_file(file).value_or("")); }

bool is_a_virtual_machine(const Path& root) {
  // Only x86 has the flag. Elsewhere, the hypervisor's name stands where the server's would.
  const Path board = root / "sys/class/dmi/id";
  const std::string maker = read_system_file(board / "sys_vendor").value_or("") +
                            read_system_file(board / "product_name").value_or("");
  return has(split(proc_field(root / "proc/cpuinfo", "flags"), " "), "hypervisor") ||
         contains_any(maker, {"QEMU", "KVM", "VMware", "OpenStack", "Cloud Hypervisor", "Virtual Machine",
                              "Amazon EC2", "Google Compute Engine", "Alibaba Cloud ECS"});
}

std::string kind_of_host(const CheckJob& item) {
  Host host = item.host();
  return join({read_system_file(item.devices.root / "sys/class/dmi/id/product_name").value_or(""),
               host.facts["cpu_model"], host.gpus.empty() ? "" : host.gpus[0].name},
              " / ");
}

void read_build(const CheckJob& item) {
  const Path& root = item.devices.root;
  item.put_gauge("host_memory", leading_number(proc_field(root / "proc/meminfo", "MemTotal")) * kib / gib);
  // A cloud shows each volume that someone has attached as a drive.
  item.put_gauge("drive_count",
                 is_a_virtual_machine(root) ? unknown : static_cast<double>(local_drives(root).size()));
  for (const char* series : {"host_memory", "drive_count"})
    item.recorder.data()[series]["kind"] = kind_of_host(item);
  const Path board = root / "sys/class/dmi/id";
  Json& traits = item.recorder.data()["host_memory"];
  traits["bios"] = read_system_file(board / "bios_version").value_or("");
  traits["bmc"] = read_system_file(board / "ec_firmware_release").value_or("");
  traits["microcode"] = proc_field(root / "proc/cpuinfo", "microcode");
  traits["gpu_numa_nodes"] = numa_layout(item);
}

}  // namespace shakedown
