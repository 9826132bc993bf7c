#include "bench/node/host/host.h"
#include "bench/node/node.h"
#include "lib/cluster/ports.h"
#include "lib/model/machine_check.h"

namespace shakedown {
namespace {

/// From the kernel's EDAC counters. `kind` is "ue" for the uncorrected errors, or "ce".
std::optional<PartReadings> count_by_module(const Path& root, const std::string& kind) {
  const Path controllers = root / "sys/devices/system/edac/mc";
  std::optional<PartReadings> parts;
  for (const std::string& controller : list_folder(controllers)) {
    double unplaced = number_in_file(controllers / controller / (kind + "_count"));
    if (std::isnan(unplaced)) continue;
    if (!parts) parts.emplace();
    const auto add = [&](const std::string& part, double count) {
      const std::string figure = fmt::format("{:.0f}", count);
      parts->push_back({part, count,
                        kind == "ue" ? stored_text("uncorrected memory errors since the boot: {}", figure)
                                     : stored_text("corrected memory errors since the boot: {}", figure)});
    };
    for (const std::string& module : list_folder(controllers / controller)) {
      const Path folder = controllers / controller / module;
      const double count = number_in_file(folder / fmt::format("dimm_{}_count", kind));
      if (std::isnan(count)) continue;
      const std::string label = read_system_file(folder / "dimm_label").value_or("");
      add("DIMM " + (label.empty() ? fmt::format("{}/{}", controller, module) : label), count);
      unplaced -= count;
    }
    add("DIMM " + controller + "/?", std::max(unplaced, 0.0));
  }
  return parts;
}

void read_machine_checks(const CheckJob& item) {
  const std::optional<std::string> log = kernel_log_text();
  Strings uncorrected;
  double corrected = 0;
  for (const std::string& line : split(log.value_or(""), "\n")) {
    const MachineCheck check = machine_check_in(line);
    if (check == MachineCheck::corrected) ++corrected;
    // Without its level and its time.
    if (check == MachineCheck::uncorrected)
      uncorrected.emplace_back(trim(line.substr(line.find(']') + 1, 160)));
  }
  item.put_faults("machine_checks", log ? std::optional(uncorrected) : std::nullopt);
  item.put_gauge("machine_checks_corrected", log ? corrected : unknown);
}

}  // namespace

void read_memory_errors(const CheckJob& item) {
  item.put_parts("dram_uncorrected", count_by_module(item.devices.root, "ue"));
  item.put_parts("dram_corrected", count_by_module(item.devices.root, "ce"));
  read_machine_checks(item);
}

}  // namespace shakedown
