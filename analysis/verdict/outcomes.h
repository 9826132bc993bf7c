#pragma once

#include "analysis/verdict/host_ledger.h"

namespace shakedown {

/// Enters every result against the hosts that it is about. One that fell short counts against all its hosts,
/// until the evidence blames one of them. Adds a finding for each culprit that has none.
void enter_outcomes(Report& report, HostLedger& ledger);

}  // namespace shakedown
