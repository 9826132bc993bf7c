#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// Adds a run for what the text says of the switches, and returns the rest of the text. Nothing if it says
/// nothing.
std::optional<std::string> take_topologies(const std::string& text, const std::string& source,
                                           std::vector<Run>& runs);

/// Joins the runs' topologies to each other and to the hosts, whose names must be settled.
void build_wiring(Inputs& inputs);

}  // namespace shakedown
