#pragma once

#include <string>
#include <vector>

#include "lib/core/json.h"

namespace shakedown {

/// Why a host took no part in a launch.
struct Absence {
  enum class Cause {
    no_answer,
    not_reached,  ///< Nearly all hosts were silent, so the fault may be the launching machine's.
    login,        ///< The launcher may not start a process there.
    programs,     ///< Ours are missing there, cannot start, or are of another version.
    gpus,         ///< It shows fewer than it has ranks.
    driver_hangs,
    pod,  ///< Kubernetes did not start its pod, or the pod has ended. The node itself may be well.
  };

  std::string host;
  Cause cause = Cause::no_answer;
  /// What the launcher, the driver or our own program said.
  std::string words;
};
SHAKEDOWN_DECLARE_JSON(Absence);

}  // namespace shakedown
