#include "lib/config/built_in.h"

#include "lib/config/text_file.h"
#include "lib/core/error.h"

namespace shakedown {

Strings built_in_names(const std::string& kind) {
  Strings names;
  for (const auto& [key, text] : built_in_configs()) {
    if (key.starts_with(kind + "s/")) names.push_back(key.substr(kind.size() + 2));
  }
  return names;
}

ConfigText find_config(const std::string& kind, const std::string& name_or_path, const Path& directory) {
  const auto found = built_in_configs().find(kind + "s/" + name_or_path);
  if (found != built_in_configs().end()) return {name_or_path, std::string(found->second)};
  const Path path = directory / name_or_path;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored) && name_or_path.find_first_of("/.") == std::string::npos) {
    throw Error("{}, and no file has that name",
                unknown_name_message(kind, name_or_path, built_in_names(kind)));
  }
  return {path.string(), read_text_file(path, max_config_bytes)};
}

}  // namespace shakedown
