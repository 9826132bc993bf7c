#pragma once

#include "analysis/import/outcomes.h"
#include "lib/results/ledger.h"

namespace shakedown {

Measurement import_collective_case(const Manifest& manifest, const Case& planned,
                                   const std::vector<Outcome>& outcomes);
/// One for each flow.
std::vector<Measurement> import_rdma_case(const Manifest& manifest, const Case& planned,
                                          const std::vector<Outcome>& outcomes);
Measurement import_training_case(const Manifest& manifest, const Case& planned,
                                 const std::vector<Outcome>& outcomes);

/// Adds the figures of a concurrency level, from the rates of the processes that completed.
void describe_level(Group& group, int launched, const std::vector<double>& rates);

/// When a link breaks, each side records the other as lost. This keeps only the records that name the fewest
/// hosts which explain them all, and returns those hosts.
Strings settle_losses(Ledger& ledger);

}  // namespace shakedown
