#pragma once

#include "analysis/judge/judge.h"

// Findings explain a verdict. They bear on it in two ways only: a suspect clears its partners, and a fault in
// results that no limit judged withholds a pass.

namespace shakedown {

/// All the findings that the inputs give by themselves.
void diagnose(Report& report, const JudgeOptions& options);

/// known_error, and suspect_host for a host that was lost.
void diagnose_errors(Report& report);

/// target_unreachable, marginal, bandwidth_collapse, low_share, nvls_off, and figures above the hard bound.
void diagnose_limits(Report& report);

/// degraded_link, missing_link and miswired, from the topology alone.
void audit_cabling(Report& report);

/// suspect_host, suspect_link, suspect_rail and too_noisy, from collectives on pairs of hosts. From those and
/// from RDMA pairs, what switches.h finds.
void diagnose_pairs(Report& report);
/// suspect_rail and suspect_link from RDMA results, and the ports that are down or slow.
void diagnose_rails(Report& report);
/// best_concurrency, fastest_batch and suspect_gpu.
void diagnose_training(Report& report);
/// outlier: node_check's figures far worse than the fleet's. suspect_host: such a collective in one node.
void diagnose_outliers(Report& report);

/// transport_downgrade, and what the port counters show.
void diagnose_network(Report& report, const JudgeOptions& options);

/// environment_differs: between hosts, and from the profile's hardware.
void diagnose_environment(Report& report);
/// The same against a baseline. `name` tells it from others, if there are any.
void diagnose_changes(Report& report, const Inputs& baseline, const std::string& name);

/// Causes come before what they may have caused. No finding can be added after this.
void sort_findings(Report& report);

/// Sets each host against its own earlier runs, oldest first. It changes no verdict.
void diagnose_drift(Report& report, const std::vector<Inputs>& history);

/// The likely causes of each failure.
void explain_failures(Report& report);

}  // namespace shakedown
