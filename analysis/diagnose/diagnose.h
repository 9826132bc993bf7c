#pragma once

#include "analysis/diagnose/findings.h"
#include "analysis/judge/judge.h"

namespace shakedown {

/// Finds what is broken. `history` is the earlier runs of the same hosts, oldest first.
Diagnosis diagnose(const Judgement& judgement, const JudgeOptions& options,
                   const std::vector<Inputs>& history);

// Its steps, each with the kinds of finding that it gives.

/// known_error, and suspect_host for a host that was lost or, in a gate, has no driver.
void diagnose_errors(const Judgement& judgement, const JudgeOptions& options, Findings& found);
/// transport_downgrade, and what the port counters show.
void diagnose_network(const Judgement& judgement, const JudgeOptions& options, Findings& found);
/// hung_job.
void diagnose_hangs(const Judgement& judgement, Findings& found);
/// degraded_link, missing_link and miswired, from the topology alone.
void audit_cabling(const Judgement& judgement, Findings& found);
/// suspect_host, suspect_link, suspect_rail and too_noisy, from collectives on pairs of hosts. From those and
/// from RDMA pairs, what switches.h finds.
void diagnose_pairs(const Judgement& judgement, Findings& found);
/// suspect_rail and suspect_link from RDMA results, and the ports that are down or slow.
void diagnose_rails(const Judgement& judgement, Findings& found);
/// best_concurrency, fastest_batch and suspect_gpu.
void diagnose_training(const Judgement& judgement, Findings& found);
/// outlier: a GPU, a host or a large group far behind its peers. suspect_host: such a collective in one node.
void diagnose_outliers(const Judgement& judgement, Findings& found);
/// missing_part and environment_differs, among hosts of one model.
void compare_like_hosts(const Judgement& judgement, Findings& found);
/// warning.
void diagnose_warnings(const Judgement& judgement, Findings& found);
/// target_unreachable, marginal, bandwidth_collapse, low_share, nvls_off, and figures above the hard bound.
void diagnose_limits(const Judgement& judgement, Findings& found);
/// environment_differs: between hosts, and from the profile's hardware.
void diagnose_environment(const Judgement& judgement, Findings& found);
/// regression, improvement, not_compared and environment_differs, against the baselines.
void diagnose_changes(const Judgement& judgement, Findings& found);
/// drift, which changes no verdict.
std::vector<Trend> diagnose_drift(const Judgement& judgement, const std::vector<Inputs>& history,
                                  Findings& found);

/// Gathers the findings, and the results that fell short, into one fault for each broken part.
Diagnosis find_faults(const Judgement& judgement, Findings found);

/// The likely causes of each failure, and the next step for each fault.
void explain_failures(const Judgement& judgement, Diagnosis& diagnosis);

}  // namespace shakedown
