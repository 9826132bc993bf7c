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

/// The link between a device and the bridge above it.
struct PcieLink {
  /// Of several devices that share it, the first.
  std::string part;
  Path lower;
  double needed_gbit_s = 0;
  bool leads_to_a_gpu = false;
};

/// By the bridge above.
std::map<Path, PcieLink> links_of(const CheckJob& item) {
  // A virtual machine's bridges are made up, and so are their speeds.
  const std::size_t most_devices = is_a_virtual_machine(item.devices.root) ? 2 : SIZE_MAX;
  std::map<Path, PcieLink> links;
  for (const PciePath& path : pcie_paths(item)) {
    const std::size_t end = std::min(path.devices.size(), most_devices);
    // An idle GPU slows its own link down, so the item info reads that one under load.
    for (std::size_t lower = path.is_a_gpu() ? 2 : 0; lower + 1 < end; lower += 2) {
      PcieLink& link =
          links.try_emplace(path.devices[lower + 1], PcieLink{path.part, path.devices[lower]}).first->second;
      link.leads_to_a_gpu = link.leads_to_a_gpu || path.is_a_gpu();
      // A card's link carries all its ports. Further up, most traffic has turned off to a GPU.
      link.needed_gbit_s =
          lower == 0 ? link.needed_gbit_s + path.rate_gbit_s : std::max(link.needed_gbit_s, path.rate_gbit_s);
    }
  }
  return links;
}

/// Both are empty for a link that is well.
struct LinkState {
  std::string fault;
  std::string warning;
};

/// Nothing if it cannot be read.
std::optional<LinkState> state_of(const PcieLink& link, const Path& upper) {
  const PcieRate now = pcie_rate_of(link.lower, "current");
  const PcieRate own = pcie_rate_of(link.lower, "max");
  const PcieRate other = pcie_rate_of(upper, "max");
  if (!(now.gbit_s() > 0) || !(other.gbit_s() > 0)) return std::nullopt;
  const PcieRate best{std::min(own.gt_s, other.gt_s), std::min(own.width, other.width)};
  const bool is_too_slow = now.gbit_s() < link.needed_gbit_s;
  const std::string address = link.lower.filename();
  const std::string rate = fmt::format("{:g}", link.needed_gbit_s);
  if (!(now.gbit_s() < best.gbit_s())) {
    if (!is_too_slow) return LinkState{};
    return LinkState{.warning =
                         stored_text("the PCIe link of {} is built for {}, which is too little for {}G",
                                     address, now.text(), rate)};
  }
  if (is_too_slow) {
    return LinkState{
        stored_text("the PCIe link of {} has come up at {} instead of {}, which is too little for {}G",
                    address, now.text(), best.text(), rate)};
  }
  const std::string text =
      stored_text("the PCIe link of {} has come up at {} instead of {}", address, now.text(), best.text());
  // Saving power may lower a link's speed, but takes none of its lanes.
  return link.leads_to_a_gpu && now.width < best.width ? LinkState{text} : LinkState{.warning = text};
}

/// A part has one reading, however many of its links are amiss.
void count_against(std::optional<PartReadings>& readings, const std::string& part, const std::string& text) {
  PartReadings& parts = readings ? *readings : readings.emplace();
  auto found = std::ranges::find(parts, part, &PartReading::part);
  if (found == parts.end()) found = parts.insert(found, {part, 0});
  if (!text.empty()) *found = {part, found->value + 1, text};
}

/// The kernel's AER counters. `kinds` are among "correctable", "nonfatal" and "fatal".
std::optional<PartReadings> count_pcie_errors(const std::vector<PciePath>& paths, const Strings& kinds) {
  std::set<Path> seen;
  PartReadings parts;
  for (const PciePath& path : paths) {
    PartReading sum{path.part, 0};
    bool has_counters = false;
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
    if (has_counters) parts.push_back(sum);
  }
  return parts.empty() ? std::nullopt : std::optional(parts);
}

}  // namespace

void read_pcie_links(const CheckJob& item) {
  std::optional<PartReadings> faults;
  std::optional<PartReadings> warnings;
  for (const auto& [upper, link] : links_of(item)) {
    const std::optional<LinkState> state = state_of(link, upper);
    if (!state) continue;
    count_against(faults, link.part, state->fault);
    count_against(warnings, link.part, state->warning);
  }
  item.put_parts("pcie_link_faults", faults);
  item.put_parts("pcie_link_warnings", warnings);
}

void read_pcie_errors(const CheckJob& item) {
  const std::vector<PciePath> paths = pcie_paths(item);
  item.put_parts("pcie_errors", count_pcie_errors(paths, {"correctable", "nonfatal"}));
  item.put_parts("pcie_fatal_errors", count_pcie_errors(paths, {"fatal"}));
}

}  // namespace shakedown
