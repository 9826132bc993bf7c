#pragma once

#include "analysis/decide/host_ledger.h"
#include "analysis/judge/judge.h"

namespace shakedown {

/// An earlier run to compare with.
struct Baseline {
  /// Empty if it is the only one.
  std::string name;
  Inputs inputs;
};

/// The whole judgement: results, findings, each host's verdict and the cluster's. A pure function of what was
/// stored. The report points into `inputs`.
Report assess(const Inputs& inputs, const JudgeOptions& options, const std::vector<Baseline>& baselines = {});

/// Lets each retest among the runs supersede what its hosts measured before, and keeps a record of the
/// attempts.
void apply_retests(Inputs& inputs, JudgeOptions options);

/// Adds a finding for each case that the last retest ran again, but too easily to clear it.
void explain_uncleared(Report& report);

/// Holds up each host that has passed only now and then, with no part changed.
void enter_flakiness(Report& report, HostLedger& ledger);

/// Enters every result against the hosts that it is about. One that fell short counts against all its hosts,
/// until the evidence blames one of them. Adds a finding for each culprit that has none.
void enter_outcomes(Report& report, HostLedger& ledger);

/// Charges each host with every requirement in scope for which it lacks a judged result of its own, says in
/// the report what is missing, and sets its coverage.
void enter_requirements(Report& report, const JudgeOptions& options, HostLedger& ledger);

}  // namespace shakedown
