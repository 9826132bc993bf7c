#pragma once

#include "lib/runner/coordinator/roll_call.h"
#include "lib/runner/program.h"
#include "lib/runner/run_options.h"

namespace shakedown {

/// Rank 0's whole part: check the launch, plan, open the results file and run the plan. Throws Error for a
/// launch that is refused, with every supervisor idle, and JobAborted once an orderly end is impossible.
ExitCode coordinate(const Program& program, const RunOptions& options, const std::string& command,
                    RollCall& roll_call);

}  // namespace shakedown
