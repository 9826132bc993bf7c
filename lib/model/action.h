#pragma once

#include "lib/core/text.h"

namespace shakedown {

/// What to do about a host or a finding. Where a host needs several, it gets the last.
enum class Action : unsigned char { accept, retest, configure, reboot, repair };

inline constexpr std::array action_names{"accept", "retest", "configure", "reboot", "repair"};

inline std::string name_of(Action action) { return name_in(action_names, action); }

}  // namespace shakedown
