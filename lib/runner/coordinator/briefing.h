#pragma once

#include "lib/results/manifest.h"
#include "lib/runner/program.h"

// What a launch says before it measures.

namespace shakedown {

/// The hosts, the choice of GPUs, the plan's size and notes, and every warning.
void print_briefing(const Manifest& manifest);

/// What the hosts are like.
void print_snapshot(const Cluster& cluster);

/// Every case of the plan.
void print_cases(const Manifest& manifest, const Program& program);

}  // namespace shakedown
