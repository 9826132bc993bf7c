#pragma once

#include "analysis/report/blockers.h"
#include "analysis/report/document.h"

namespace shakedown {

/// A letter to the network's vendor and one to the hardware's, each only if a blocker is theirs.
std::vector<Section> escalation_sections(const Report& report, const std::vector<Blocker>& blockers);

}  // namespace shakedown
