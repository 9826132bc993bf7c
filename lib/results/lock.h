#pragma once

#include <optional>

#include "lib/core/files/file.h"

namespace shakedown {

/// One job's sole right to a results file's name, from before the file is created or moved aside until the
/// job ends. Where the file system has no locks, the run goes ahead without.
///
/// The lock is on FILE.lock: one on the results file would shut h5py out, and both that file and its evidence
/// folder are renamed when a later run takes their place.
class ResultsLock : Pinned {
 public:
  /// Throws if another job holds it.
  explicit ResultsLock(const Path& results);
  ~ResultsLock();

  static Path path_for(const Path& results) { return results.string() + ".lock"; }

 private:
  std::optional<File> file_;
};

}  // namespace shakedown
