#pragma once

#include "launch/acceptance/request.h"

// Both throw Error for bad usage.

namespace shakedown {

/// Begins or resumes an acceptance, and returns the exit code.
int accept_cluster(Request request, const Launcher& launcher);

/// Retests hosts of an earlier run or leaves them out, renews its reports, and returns the exit code.
int continue_run(const Request& request, const Launcher& launcher);

}  // namespace shakedown
