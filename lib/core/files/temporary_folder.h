#pragma once

#include <cstdlib>

#include "lib/core/error.h"
#include "lib/core/files/file.h"
#include "lib/core/owner.h"

namespace shakedown {

/// A new folder in TMPDIR, which goes with its object.
class TemporaryFolder : Pinned {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "shakedown-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw_system_error("make a folder like " + pattern);
    path_ = pattern;
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace shakedown
