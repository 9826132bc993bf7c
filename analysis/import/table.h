#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/run.h"

namespace shakedown {

inline constexpr std::string_view table_header_help =
    "no header was found in the first 100 lines. A table needs the columns collective, nodes, gpus_per_node "
    "and "
    "busbw_gb_s, or else test, value and unit";

/// A table of collective or RDMA results as people save them; no runs if the text has no such header.
std::vector<Run> import_table(std::string_view text, const std::string& source);

}  // namespace shakedown
