#pragma once

#include <string>

#include "lib/model/profile/profile.h"

namespace shakedown {

/// The metrics that programs have declared, in their code or in their results files.
struct Declarations {
  Tests tests;
  Strings programs;
  /// The profile lies in a results file, and must open even if it has a slip in a test's name.
  bool stored = false;
};

/// Those in configs/profiles, and those that follow from the hardware catalogue.
Strings built_in_profile_names();

/// A built-in profile by name, or a YAML file, with all that it extends folded in.
Profile load_profile(const std::string& name_or_path, const Declarations& declared = {});

/// Text that extends nothing but built-in profiles. `origin` names it in errors.
Profile parse_profile(const std::string& text, const std::string& origin, const Declarations& declared = {});

/// Self-contained: it extends nothing.
std::string to_yaml(const Profile& profile);

}  // namespace shakedown
