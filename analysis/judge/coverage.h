#pragma once

#include "analysis/report.h"

namespace shakedown {

/// For a profile of a whole acceptance: every host must have been through node_check and, if there are
/// several, through the RDMA tests and the collectives together with another.
void require_every_host(Report& report);

}  // namespace shakedown
