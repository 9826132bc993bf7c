#pragma once

#include <optional>

#include "lib/core/files/file.h"
#include "lib/core/process/process.h"

namespace shakedown {

/// A folder of this process's own in `directory`, which goes with its object. Making one first removes those
/// that killed runs have left there.
class WorkFolder : Pinned {
 public:
  /// Throws unless `needed_bytes` are free.
  WorkFolder(const Path& directory, std::uint64_t needed_bytes);
  ~WorkFolder();

  [[nodiscard]] std::string name() const { return path_.filename(); }
  /// The host that made the folder of this name.
  static std::string host_of(const std::string& name);

 private:
  Path path_;
  /// Removes it if this process is killed.
  std::optional<Command> cleaner_;
};

}  // namespace shakedown
