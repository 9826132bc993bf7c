// Two settings that send the traffic between a GPU and its adapter through the CPU. A virtual machine needs
// both.

#include <fstream>

#include "bench/node/host/host.h"
#include "bench/node/host/pcie_paths.h"

namespace shakedown {
namespace {

/// Whether a bridge's Access Control Services check or redirect requests. Only root may read so far into its
/// configuration.
std::optional<bool> has_acs_on(const Path& bridge) {
  constexpr std::size_t first_capability = 0x100;
  constexpr std::uint32_t acs_id = 0x000d;
  constexpr std::uint32_t validates_or_redirects = 0b1101;
  // Each byte is read from the hardware, so none is read ahead.
  std::ifstream config;
  config.rdbuf()->pubsetbuf(nullptr, 0);
  config.open(bridge / "config", std::ios::binary);
  const auto word_at = [&](std::size_t offset) {
    std::uint32_t word = 0;
    config.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&word), sizeof word);
    return word;
  };
  // Each capability begins with its id, and with the place of the next.
  std::set<std::size_t> seen;
  for (std::size_t at = first_capability; at >= first_capability && seen.insert(at).second;) {
    const std::uint32_t header = word_at(at);
    if (!config) return std::nullopt;
    if ((header & 0xffffU) == acs_id) return (word_at(at + 4) >> 16U & validates_or_redirects) != 0;
    at = header >> 20U & 0xffcU;
  }
  return false;
}

/// Those that lie between a rail and a GPU under the same PCIe switch.
std::set<Path> bridges_between(const std::vector<PciePath>& paths) {
  std::set<Path> bridges;
  for (const PciePath& one : paths) {
    for (const PciePath& other : paths) {
      if (one.is_a_gpu() == other.is_a_gpu()) continue;
      const auto common = std::ranges::find_first_of(one.devices, other.devices);
      if (common != one.devices.end() && common != one.devices.begin())
        bridges.insert(one.devices.begin() + 1, common);
    }
  }
  return bridges;
}

void read_acs(const CheckJob& item, const std::vector<PciePath>& paths) {
  double count = 0;
  for (const Path& bridge : bridges_between(paths)) {
    const std::optional<bool> is_on = has_acs_on(bridge);
    count += is_on ? static_cast<double>(*is_on) : unknown;
  }
  item.put_gauge("acs_on", count,
                 stored_text("ACS is on between the GPUs and their adapters, which slows GPUDirect RDMA"));
}

void read_iommu(const CheckJob& item, const std::vector<PciePath>& paths) {
  double count = 0;
  for (const PciePath& path : paths) {
    // There are no groups while the IOMMU is off, and they have had a type only since Linux 5.11.
    if (!std::filesystem::exists(path.devices[0] / "iommu_group")) continue;
    const std::optional<std::string> type = read_system_file(path.devices[0] / "iommu_group/type");
    count += type ? static_cast<double>(type->starts_with("DMA")) : unknown;
  }
  item.put_gauge(
      "iommu_translates", count,
      stored_text(
          "the IOMMU translates the addresses of the GPUs or their adapters, which can slow GPUDirect RDMA"));
}

}  // namespace

void read_pcie_settings(const CheckJob& item) {
  const std::vector<PciePath> paths = pcie_paths(item);
  if (paths.empty() || is_a_virtual_machine(item.devices.root)) {
    for (const char* series : {"acs_on", "iommu_translates"}) item.put_gauge(series, unknown);
    return;
  }
  read_acs(item, paths);
  read_iommu(item, paths);
}

}  // namespace shakedown
