#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/run.h"

namespace shakedown {

/// One run for each table; none if the text is not perftest's.
std::vector<Run> import_perftest(std::string_view text, const std::string& source);

/// What --out_json writes. Throws if it is broken.
bool looks_like_perftest_json(std::string_view text);
Run import_perftest_json(std::string_view text, const std::string& source);

/// The test and the variant that a title such as "RDMA_Write BW Test" stands for.
Measurement perftest_case(std::string_view title);

}  // namespace shakedown
