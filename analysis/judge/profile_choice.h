#pragma once

#include <string>

#include "analysis/model/judgement.h"

namespace shakedown {

/// Sets the report's profile and how it was chosen: the first of `named`, a stored one, and the GPU model's.
void choose_profile(Judgement& judgement, const Inputs& inputs, const std::string& named);

/// Narrows what a profile requires to what `node_check --gate` measures. The limits stay.
void narrow_to_the_gate(Profile& profile, const Inputs& inputs);

/// For a profile that was picked by model: the name of a GPU of these hosts of the run that it is not for.
/// Empty if there is none.
std::string gpu_unlike(const Profile& profile, const Inputs& inputs, const Run& run, const Strings& hosts);

/// Whether the run's GPUs are those that `hardware` describes; nothing if either does not say. A PCI id
/// decides where there is one, since SXM and PCIe cards can share a name.
std::optional<bool> gpus_match(const Run& run, const Hardware& hardware);

}  // namespace shakedown
