#pragma once

#include "analysis/run.h"
#include "lib/core/file.h"

namespace shakedown {

Run import_results_file(const Path& path);

}  // namespace shakedown
