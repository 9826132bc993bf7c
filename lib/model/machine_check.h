#pragma once

#include "lib/core/text.h"

namespace shakedown {

/// An error that the CPU, the memory controller or the PCIe bus has reported to the kernel.
enum class MachineCheck { none, corrected, uncorrected };

/// What a line of the kernel's log tells of.
inline MachineCheck machine_check_in(std::string_view line) {
  using enum MachineCheck;
  if (contains(line, "[Hardware Error]")) {
    if (contains_any(line, {"severity: fatal", "severity: recoverable", "Machine Check Exception",
                            "Uncorrected", "Fatal machine check"}))
      return uncorrected;
    return contains_any(line, {"severity: corrected", "events logged", "Corrected error"}) ? corrected : none;
  }
  if (contains(line, "EDAC "))
    return contains(line, " UE ") ? uncorrected : contains(line, " CE ") ? corrected : none;
  return contains_any(line, {"Uncorrected hardware memory error", "severity=Uncorrected (Fatal)",
                             "severity=Uncorrectable (Fatal)"})
             ? uncorrected
             : none;
}

}  // namespace shakedown
