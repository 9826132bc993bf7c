#include "lib/cluster/probe/snapshot.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>

#include "lib/cluster/catalogue.h"
#include "lib/cluster/kubernetes.h"
#include "lib/cluster/ports.h"
#include "lib/core/process/process.h"
#include "lib/core/secrets.h"

namespace shakedown {
namespace {

/// The value of a "Name: value" line.
std::string field_of(const std::string& text, std::string_view name) {
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with(name) && contains(line, ":")) {
      return std::string(trim(line.substr(line.find(':') + 1)));
    }
  }
  return "";
}

void describe_gpu(Gpu& gpu, const Path& root) {
  const Path device = root / "sys/bus/pci/devices" / gpu.pci_bus_id;
  const std::string vendor = read_system_file(device / "vendor").value_or("");
  const std::string model = read_system_file(device / "device").value_or("");
  if (vendor.starts_with("0x") && model.starts_with("0x")) {
    gpu.pci_id = vendor.substr(2) + ":" + model.substr(2);
  }
  const std::string information =
      read_system_file(root / "proc/driver/nvidia/gpus" / gpu.pci_bus_id / "information").value_or("");
  // The driver prints question marks for a GPU that it has not started.
  if (const std::string vbios = field_of(information, "Video BIOS");
      !vbios.empty() && !contains(vbios, "?")) {
    gpu.vbios = vbios;
  }
}

/// The settings of an NCCL configuration file on one line.
std::string settings_in(const Path& file) {
  Strings settings;
  for (const std::string& line : split(read_system_file(file).value_or(""), "\n")) {
    const std::size_t equals = line.find('=');
    const std::string name = line.substr(0, equals);
    if (equals == std::string::npos || name.find_first_of("# \t") != std::string::npos) continue;
    const std::string value = line.substr(equals + 1, line.find_first_of(" \t", equals) - equals - 1);
    settings.push_back(name + "=" + recordable_value(name, value));
  }
  return join(settings, " ").substr(0, 2000);
}

/// They show whether or not a driver is loaded. A card that only drives a screen is not among them.
int count_gpus_on_pci(const Path& root) {
  int count = 0;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(root / "sys/bus/pci/devices", absent)) {
    if (read_system_file(entry.path() / "vendor") != "0x10de") continue;
    const std::string model = read_system_file(entry.path() / "device").value_or("0x");
    const bool computes = read_system_file(entry.path() / "class").value_or("").starts_with("0x0302") ||
                          find_gpu_model({.pci_id = "10de:" + model.substr(2)}) != nullptr;
    count += computes ? 1 : 0;
  }
  return count;
}

/// The file that the loader would use for one of `names`, or "none".
std::string find_library(const Strings& names) {
  for (const std::string& name : names) {
    void* library = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    link_map* map = nullptr;
    if (library == nullptr || ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) continue;
    std::error_code ignored;
    return std::filesystem::weakly_canonical(map->l_name, ignored);
  }
  return "none";
}

}  // namespace

void add_system_snapshot(Host& host, const Path& root) {
  host.ports = read_ports(root);
  for (Gpu& gpu : host.gpus) describe_gpu(gpu, root);
  if (const int count = host.gpus.empty() ? count_gpus_on_pci(root) : 0; count > 0)
    host.facts[gpus_on_pci_fact] = std::to_string(count);
  if (const auto kernel = read_system_file(root / "proc/sys/kernel/osrelease")) {
    host.facts["kernel"] = *kernel;
  }
  if (const auto driver = read_system_file(root / "sys/module/nvidia/version")) {
    host.facts["driver"] = *driver;
  }
  const bool peer_memory = read_system_file(root / "sys/module/nvidia_peermem/version") ||
                           read_system_file(root / "sys/kernel/mm/memory_peers/nv_mem/version");
  host.facts["peer_memory"] = peer_memory ? "loaded" : "not loaded";
  if (const std::string settings = settings_in(root / "etc/nccl.conf"); !settings.empty()) {
    host.facts["/etc/nccl.conf"] = settings;
  }
}

void add_process_snapshot(Host& host) {
  if (kubernetes_node()) host.facts[in_a_pod_fact] = "yes";
  if (rlimit limit{}; ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    host.facts["memlock"] = limit.rlim_cur == RLIM_INFINITY ? "unlimited" : format_size(limit.rlim_cur);
  }
  Environment environment = process_environment();
  for (const auto& [name, value] : relevant_variables(environment))
    host.facts[name] = recordable_value(name, value);
  const Path own_file = environment.contains("NCCL_CONF_FILE") ? Path(environment["NCCL_CONF_FILE"])
                                                               : Path(environment["HOME"]) / ".nccl.conf";
  if (const std::string settings = settings_in(own_file); !settings.empty()) {
    host.facts["user nccl.conf"] = settings;
  }

  Strings plugins{"libnccl-net.so"};
  if (environment.contains("NCCL_NET_PLUGIN")) {
    plugins = split(environment["NCCL_NET_PLUGIN"], ",");
    for (const std::string& name : Strings(plugins)) {
      plugins.push_back(fmt::format("libnccl-net-{}.so", name));
    }
  }
  host.facts["net_plugin"] = find_library(plugins);
  host.facts["sharp"] = find_library({"libsharp_coll.so", "libsharp_coll.so.5"});
}

}  // namespace shakedown
