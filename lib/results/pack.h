#pragma once

#include "lib/results/recorded_run.h"

// A running job needs room for all that may come, and a finished file only for what came. Both have the same
// datasets and rows. Each call writes a copy and then gives it the file's name, so if it throws or is killed
// the file is as it was.

namespace shakedown {

/// `used` is by rank. Throws if a row within it cannot be verified.
void pack_results_file(const Path& path, const Manifest& manifest, const std::vector<Extent>& used);

/// Gives a packed file its room again, so that a run can be resumed in it.
Layout unpack_results_file(const Path& path, const RecordedRun& recorded);

}  // namespace shakedown
