#pragma once

#include <string>

#include "analysis/report.h"

namespace shakedown {

/// Sets the report's profile and how it was chosen: the first of `named`, a stored one, and the GPU model's.
void choose_profile(Report& report, const Inputs& inputs, const std::string& named);

/// A GPU's name as a profile gives it.
std::string without_vendor(const std::string& gpu_name);
/// Case does not matter, and a final * matches any ending.
bool matches_any(const std::string& text, const Strings& patterns);

/// Whether the run's GPUs are those that `hardware` describes; nothing if either does not say. A PCI id
/// decides where there is one, since SXM and PCIe cards can share a name.
std::optional<bool> gpus_match(const Run& run, const Hardware& hardware);

}  // namespace shakedown
