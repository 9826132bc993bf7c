// Part of the item nvlink. IMEX is the service through which GPUs of different hosts map each other's memory.
#include "bench/node/node.h"
#include "lib/cluster/ports.h"
#include "lib/core/process/process.h"

namespace shakedown {

Strings imex_faults(const Path& root) {
  Strings faults;
  if (list_folder(root / "dev/nvidia-caps-imex-channels").empty())
    faults.push_back(stored_text("the job has no IMEX channel in /dev/nvidia-caps-imex-channels"));
  if (!find_program("nvidia-imex-ctl")) return faults;
  const std::string answer = output_of("exec nvidia-imex-ctl -q", 20).value_or("");
  const Strings lines = split(answer, "\n");
  // In a container the service runs outside, and the tool finds no configuration.
  if (!has(lines, "READY") && !contains(lower(answer), "configuration file")) {
    faults.push_back(stored_text("nvidia-imex is not ready ({}); nvidia-imex-ctl -N shows its peers",
                                 lines.empty() ? "-" : lines.back().substr(0, 120)));
  }
  return faults;
}

}  // namespace shakedown
