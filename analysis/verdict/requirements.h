#pragma once

#include "analysis/judge/judge.h"
#include "analysis/verdict/host_ledger.h"

namespace shakedown {

/// Charges each host with every requirement in scope for which it lacks a judged result of its own, says in
/// the report what is missing, and sets its coverage.
void enter_requirements(Report& report, const JudgeOptions& options, HostLedger& ledger);

}  // namespace shakedown
