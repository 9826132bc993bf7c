#pragma once

#include "analysis/report.h"

// What a profile says of the machine is a limit too.

namespace shakedown {

/// Judges node_check's count of GPUs, their identity, and its count of rails. Leaves any other result as it
/// is.
void apply_hardware(Result& result, const Profile& profile, const std::optional<Rails>& stated);

/// Ports that are down or slow on every host are not rails, so only the profile can tell that some are
/// missing. Returns the complaint, or nothing. A profile that was picked automatically does not know the
/// design, and accepts fewer rails if they divide the GPUs evenly and no ports that are down could make up
/// the rest.
std::optional<Message> too_few_rails(const Run& run, const Host& host, const Profile& profile,
                                     const std::optional<Rails>& stated);

}  // namespace shakedown
