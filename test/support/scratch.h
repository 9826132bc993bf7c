#pragma once

#include <string>
#include <string_view>

#include "lib/core/files/file.h"
#include "lib/core/files/temporary_folder.h"

namespace shakedown {

/// A temporary folder that goes with its object.
class Scratch {
 public:
  [[nodiscard]] const Path& root() const { return folder_.path(); }
  [[nodiscard]] Path operator/(const Path& name) const { return root() / name; }
  /// Makes the folders on the way, and returns the file's path.
  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want only the file
  Path put(const Path& name, std::string_view content) const;

 private:
  TemporaryFolder folder_;
};

Path fixture(const Path& name);
std::string fixture_text(const Path& name);

/// Replaces every `from`. Throws if there is none, so that a test cannot pass by changing nothing.
std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace shakedown
