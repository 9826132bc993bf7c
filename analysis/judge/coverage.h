#pragma once

#include "analysis/report.h"

// Whether an acceptance left hosts or rails out.

namespace shakedown {

/// For a profile of a whole acceptance: every host must have been through node_check and, if there are
/// several, through the RDMA tests and the collectives together with another.
void require_every_host(Report& report);

/// Ports that are down or slow on every host are not rails, so only the profile can tell that some are
/// missing. Returns the complaint, or nothing. A profile that was picked automatically does not know the
/// design, and accepts fewer rails if they divide the GPUs evenly and no ports that are down could make up
/// the rest.
std::optional<std::string> too_few_rails(const Run& run, const Host& host, const Profile& profile,
                                         const std::optional<Rails>& stated);

}  // namespace shakedown
