#pragma once

#include "lib/results/ledger.h"

namespace shakedown {

/// When a link breaks, each side records the other as lost. This keeps only the records that name the fewest
/// hosts which explain them all, and returns those hosts.
Strings settle_losses(Ledger& ledger);

}  // namespace shakedown
