#pragma once

#include <map>
#include <string>
#include <string_view>

#include "lib/core/files/file.h"
#include "lib/core/text.h"

namespace shakedown {

/// The files of configs/, compiled in so that names work from any directory. Keyed like "profiles/h100-sxm".
const std::map<std::string, std::string_view>& built_in_configs();

/// The commit that this was built from; empty if the source was not in git.
std::string source_commit();

struct ConfigText {
  std::string origin;  ///< The path, or the built-in name.
  std::string text;
};

/// The names of the built-in configs of one kind, "profile" or "sweep".
Strings built_in_names(const std::string& kind, const std::string& subfolder = "");

/// A built-in name, or else a path relative to `directory`.
ConfigText find_config(const std::string& kind, const std::string& name_or_path, const Path& directory = {},
                       const std::string& subfolder = "");

}  // namespace shakedown
