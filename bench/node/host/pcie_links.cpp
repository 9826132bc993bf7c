#include "bench/node/host/host.h"
#include "bench/node/host/pcie_paths.h"
#include "lib/core/fields.h"

namespace shakedown {
namespace {

struct PcieRate {
  double gt_s = unknown;
  double width = unknown;

  /// Up to the second generation, two bits in ten are coding. Later ones lose next to nothing.
  [[nodiscard]] double gbit_s() const { return gt_s * width * (gt_s < 8 ? 0.8 : 128.0 / 130); }
  [[nodiscard]] std::string text() const { return fmt::format("{:g} GT/s x{:g}", gt_s, width); }
};

/// `which` is "current" or "max".
PcieRate pcie_rate_of(const Path& device, const std::string& which) {
  return {number_in_file(device / (which + "_link_speed")), number_in_file(device / (which + "_link_width"))};
}

class LinkReadings {
 public:
  /// The link between a device and the bridge above it. Returns whether it could be read.
  bool add(const PciePath& path, const Path& lower, const Path& upper) {
    const PcieRate now = pcie_rate_of(lower, "current");
    const PcieRate own = pcie_rate_of(lower, "max");
    const PcieRate other = pcie_rate_of(upper, "max");
    const PcieRate best{std::min(own.gt_s, other.gt_s), std::min(own.width, other.width)};
    if (!(now.gbit_s() > 0) || !(other.gbit_s() > 0)) return false;
    // A link that several devices share is one part.
    if (!seen_.insert(upper).second) return true;
    const bool is_degraded = now.gbit_s() < best.gbit_s();
    const bool is_too_slow = now.gbit_s() < path.rate_gbit_s;
    const std::string address = lower.filename();
    const std::string rate = fmt::format("{:g}", path.rate_gbit_s);
    if (is_degraded && is_too_slow) {
      faults.push_back(
          {path.part, 1,
           stored_text("the PCIe link of {} has come up at {} instead of {}, which is too little for {}G",
                       address, now.text(), best.text(), rate)});
    } else if (is_degraded) {
      warnings.push_back({path.part, 1,
                          stored_text("the PCIe link of {} has come up at {} instead of {}", address,
                                      now.text(), best.text())});
    } else if (is_too_slow) {
      warnings.push_back({path.part, 1,
                          stored_text("the PCIe link of {} is built for {}, which is too little for {}G",
                                      address, now.text(), rate)});
    }
    return true;
  }

  PartReadings faults;
  PartReadings warnings;

 private:
  std::set<Path> seen_;
};

/// The kernel's AER counters. `kinds` are among "correctable", "nonfatal" and "fatal".
std::optional<PartReadings> count_pcie_errors(const std::vector<PciePath>& paths, const Strings& kinds) {
  std::set<Path> seen;
  PartReadings parts;
  bool has_counters = false;
  for (const PciePath& path : paths) {
    PartReading sum{path.part, 0};
    for (const Path& device : path.devices) {
      for (const std::string& kind : seen.insert(device).second ? kinds : Strings{}) {
        const std::string counters = read_system_file(device / ("aer_dev_" + kind)).value_or("");
        const double count = leading_number(after(after(counters, "TOTAL_ERR_", "\n"), " "));
        has_counters = has_counters || count >= 0;
        if (!(count > 0)) continue;
        sum.value += count;
        sum.note =
            stored_text("{} has counted {} PCIe errors since the boot", device.filename().string(), kind);
      }
    }
    if (sum.value > 0) parts.push_back(sum);
  }
  return has_counters ? std::optional(parts) : std::nullopt;
}

}  // namespace

void read_pcie_links(const CheckJob& item) {
  // A virtual machine's bridges are made up, and so are their speeds.
  const bool has_real_bridges = !is_a_virtual_machine(item.devices.root);
  LinkReadings links;
  bool is_read = false;
  for (const PciePath& path : pcie_paths(item)) {
    const std::size_t end =
        has_real_bridges ? path.devices.size() : std::min<std::size_t>(path.devices.size(), 2);
    // An idle GPU slows its own link down, so the item info reads that one under load.
    for (std::size_t lower = path.rate_gbit_s > 0 ? 0 : 2; lower + 1 < end; lower += 2)
      is_read = links.add(path, path.devices[lower], path.devices[lower + 1]) || is_read;
  }
  item.put_parts("pcie_link_faults", is_read ? std::optional(links.faults) : std::nullopt);
  item.put_parts("pcie_link_warnings", is_read ? std::optional(links.warnings) : std::nullopt);
}

void read_pcie_errors(const CheckJob& item) {
  const std::vector<PciePath> paths = pcie_paths(item);
  item.put_parts("pcie_errors", count_pcie_errors(paths, {"correctable", "nonfatal"}));
  item.put_parts("pcie_fatal_errors", count_pcie_errors(paths, {"fatal"}));
}

}  // namespace shakedown
