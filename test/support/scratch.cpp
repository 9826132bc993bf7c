#include "test/support/scratch.h"

#include <cstdlib>

#include "lib/core/error.h"
#include "lib/core/text_file.h"

namespace shakedown {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "shakedown-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw_system_error("make a scratch folder");
  root_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

Path Scratch::put(const Path& name, std::string_view content) const {
  std::filesystem::create_directories((root_ / name).parent_path());
  write_file(root_ / name, content);
  return root_ / name;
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
