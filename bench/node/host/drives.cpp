#include "bench/node/host/host.h"
#include "lib/cluster/ports.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

/// The drive's own log of its health; nothing if smartctl cannot read it.
std::optional<Json> health_log_of(const std::string& drive) {
  const std::string output =
      output_of("exec smartctl --json -A " + shell_quoted("/dev/" + drive) + " 2>/dev/null", 20).value_or("");
  const Json all = Json::parse(output, nullptr, false);
  const char* key = "nvme_smart_health_information_log";
  return all.contains(key) ? std::optional(all.at(key)) : std::nullopt;
}

/// Empty for a drive that is well.
std::string fault_in(const Json& log) {
  const int spare = log.value("available_spare", 100);
  if (const int least = log.value("available_spare_threshold", 0); spare < least)
    return stored_text("only {}% of its spare blocks are left, and it needs {}%", spare, least);
  // The bits of NVMe's critical warning. The one for its temperature is left out, since that passes.
  const unsigned warnings = log.value("critical_warning", 0U);
  if ((warnings & 0x08U) != 0) return stored_text("it has become read-only");
  if ((warnings & 0x10U) != 0) return stored_text("its protection against a loss of power has failed");
  return (warnings & 0x25U) == 0 ? "" : stored_text("it reports that it is no longer reliable");
}

}  // namespace

Strings local_drives(const Path& root) {
  Strings drives = list_folder(root / "sys/class/nvme");
  std::erase_if(drives, [&](const std::string& drive) {
    return read_system_file(root / "sys/class/nvme" / drive / "transport") != "pcie";
  });
  return drives;
}

void read_drives(const CheckJob& item) {
  PartReadings faults;
  PartReadings wear;
  for (const std::string& drive : local_drives(item.devices.root)) {
    if (read_system_file(item.devices.root / "sys/class/nvme" / drive / "state") == "dead") {
      faults.push_back(
          {"NVMe " + drive, 1, stored_text("it no longer answers, and the kernel has given it up")});
      continue;
    }
    const std::optional<Json> log = health_log_of(drive);
    if (!log) {
      faults.push_back({.part = "NVMe " + drive, .note = stored_text("smartctl could not read the drive")});
      continue;
    }
    const std::string fault = fault_in(*log);
    faults.push_back({"NVMe " + drive, fault.empty() ? 0.0 : 1.0, fault});
    const int used = log->value("percentage_used", 0);
    wear.push_back({"NVMe " + drive, static_cast<double>(used),
                    stored_text("it has used {}% of its rated writes", used)});
  }
  item.put_parts("drive_faults", faults);
  item.put_parts("drive_wear", wear.empty() ? std::nullopt : std::optional(wear));
}

}  // namespace shakedown
