#pragma once

#include "lib/runner/coordinator/open_results.h"

namespace shakedown {

/// Rank 0's whole part: check the launch, plan, open the results file and run the plan. Throws Error for a
/// launch that is refused, with every supervisor idle, and JobAborted once an orderly end is impossible.
ExitCode coordinate(const Program& program, const RunOptions& options, const std::string& command,
                    RollCall& roll_call);

/// Takes the job through all that the results file lacks.
ExitCode run_plan(const Program& program, const RunOptions& options, RollCall& roll_call,
                  OpenResults& results);

// What a launch says before and after it measures.

/// The hosts, the choice of GPUs, the plan's size and notes, and every warning.
void print_briefing(const Manifest& manifest);
void print_estimate(const Plan& plan);

/// What the hosts are like.
void print_snapshot(const Cluster& cluster);

/// Every case of the plan.
void print_cases(const Manifest& manifest, const Program& program);
void print_next_command(const Path& output);

}  // namespace shakedown
