#pragma once

// The driver's error reports in the kernel's log, as configs/errors/xids.yaml classes them.

#include "lib/core/text.h"
#include "lib/model/action.h"

namespace shakedown {

/// Each is named once, as in "Xid 79".
struct LoggedXids {
  Strings faults;
  Strings warnings;
  /// Those that are not listed.
  Strings unclear;
  /// The strongest that the faults call for.
  Action action = Action::accept;

  /// What to say of the unclear ones, as stored text.
  [[nodiscard]] std::string doubt() const;
};

/// Adds the Xid of one line of the log.
void add_logged_xid(std::string_view line, LoggedXids& found);

/// Those of the GPU at `pci_bus_id`.
LoggedXids logged_xids(std::string_view kernel_log, const std::string& pci_bus_id);
/// The NVSwitches' messages, each once: those that are fatal, or the others.
Strings switch_xids(std::string_view kernel_log, bool fatal);

}  // namespace shakedown
