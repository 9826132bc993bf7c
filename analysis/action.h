#pragma once

#include "lib/core/text.h"

namespace shakedown {

/// What to do about a host or a finding. Where a host needs several, it gets the last.
enum class Action { accept, retest, configure, reboot, repair };

inline const Strings& action_names() {
  static const Strings names{"accept", "retest", "configure", "reboot", "repair"};
  return names;
}

inline const std::string& name_of(Action action) {
  return action_names().at(static_cast<std::size_t>(action));
}

}  // namespace shakedown
