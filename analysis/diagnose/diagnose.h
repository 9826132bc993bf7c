#pragma once

#include "analysis/judge/judge.h"

// Findings explain a verdict. They never change it.

namespace shakedown {

/// All of the below, then the likely causes of each failure. `baseline` may be null.
void diagnose(Report& report, const JudgeOptions& options, const Inputs* baseline);

/// target_unreachable, marginal, bandwidth_collapse, and figures above the hard bound.
void diagnose_limits(Report& report);

/// suspect_host, suspect_link and suspect_rail, and the list of hosts to exclude.
void diagnose_pairs(Report& report);
/// suspect_rail and suspect_link from RDMA results, and the ports that are down or slow.
void diagnose_rails(Report& report);
/// best_concurrency, fastest_batch and suspect_gpu.
void diagnose_training(Report& report);
/// outlier: node_check's figures that are far worse than the fleet's.
void diagnose_outliers(Report& report);

/// transport_downgrade, and what the port counters show.
void diagnose_network(Report& report, const JudgeOptions& options);

/// environment_differs: between hosts, from the profile's hardware, and from a baseline.
void diagnose_environment(Report& report, const Inputs* baseline);

void explain_failures(Report& report);

/// Whether the hardware could never meet the result's limit.
bool unreachable(const Result& result);
bool marginal(const Result& result);

/// Names in Slurm's form: "gpu[01-03,07],login".
std::string host_list(Strings hosts);

}  // namespace shakedown
