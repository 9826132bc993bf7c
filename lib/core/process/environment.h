#pragma once

#include "lib/core/text.h"

namespace shakedown {

Environment process_environment();

/// The variables that steer NCCL and its plugins. Only these are stored, and only these travel from rank 0 to
/// other hosts, which mpirun would not do without -x.
Environment relevant_variables(const Environment& environment);

/// `inherited` without the launcher's wiring, which would mislead any MPI in a worker, and with `overrides`.
Environment worker_environment(const Environment& inherited, const Environment& overrides);

}  // namespace shakedown
