#pragma once

#include "analysis/run.h"
#include "lib/core/file.h"

namespace shakedown {

/// `source` is its name for the user.
Run import_results_file(const Path& path, const std::string& source);

}  // namespace shakedown
