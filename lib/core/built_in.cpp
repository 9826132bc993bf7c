#include "lib/core/built_in.h"

#include "lib/core/error.h"
#include "lib/core/files/text_file.h"

namespace shakedown {

namespace {

std::string folder_of(const std::string& kind, const std::string& subfolder) {
  return kind + "s/" + (subfolder.empty() ? "" : subfolder + "/");
}

}  // namespace

Strings built_in_names(const std::string& kind, const std::string& subfolder) {
  const std::string folder = folder_of(kind, subfolder);
  Strings names;
  for (const auto& [key, text] : built_in_configs()) {
    if (key.starts_with(folder) && key.find('/', folder.size()) == std::string::npos) {
      names.push_back(key.substr(folder.size()));
    }
  }
  return names;
}

ConfigText find_config(const std::string& kind, const std::string& name_or_path, const Path& directory,
                       const std::string& subfolder) {
  const auto found = built_in_configs().find(folder_of(kind, subfolder) + name_or_path);
  if (found != built_in_configs().end()) return {name_or_path, std::string(found->second)};
  const Path path = directory / name_or_path;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored) && name_or_path.find_first_of("/.") == std::string::npos) {
    throw Error("{}, and no file has that name",
                unknown_name_message(kind, name_or_path, built_in_names(kind, subfolder)));
  }
  return {path.string(), read_text_file(path, max_config_bytes)};
}

}  // namespace shakedown
