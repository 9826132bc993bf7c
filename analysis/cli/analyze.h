#pragma once

#include "lib/core/error.h"
#include "lib/core/text.h"

namespace shakedown {

/// The whole of `analyze`. Throws Error for bad usage, or when no input can be read.
ExitCode run_analyze(const Strings& arguments);

}  // namespace shakedown
