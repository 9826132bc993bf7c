#pragma once

#include <string>

#include "analysis/model/report.h"

namespace shakedown {

/// Sets the report's profile and how it was chosen: the first of `named`, a stored one, and the GPU model's.
void choose_profile(Report& report, const Inputs& inputs, const std::string& named);

/// Narrows what a profile requires to what `node_check --gate` measures. The limits stay.
void narrow_to_the_gate(Profile& profile, const Inputs& inputs);

/// Whether the run's GPUs are those that `hardware` describes; nothing if either does not say. A PCI id
/// decides where there is one, since SXM and PCIe cards can share a name.
std::optional<bool> gpus_match(const Run& run, const Hardware& hardware);

}  // namespace shakedown
