#include "test/support/scratch.h"

#include <cstdlib>

#include "lib/core/error.h"
#include "lib/core/files/text_file.h"

namespace shakedown {

Path Scratch::put(const Path& name, std::string_view content) const {
  std::filesystem::create_directories((root() / name).parent_path());
  write_file(root() / name, content);
  return root() / name;
}

Path fixture(const Path& name) { return Path(SHAKEDOWN_FIXTURES) / name; }

std::string fixture_text(const Path& name) { return read_text_file(fixture(name), max_config_bytes); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = text.find(from);
  if (at == std::string::npos) throw Error("the text has no '{}'", from);
  for (; at != std::string::npos; at = text.find(from, at + to.size())) text.replace(at, from.size(), to);
  return text;
}

}  // namespace shakedown
