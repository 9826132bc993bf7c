#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/run.h"

namespace shakedown {

/// One run for each table; none if the text is not perftest's.
std::vector<Run> import_perftest(std::string_view text, const std::string& source);

}  // namespace shakedown
