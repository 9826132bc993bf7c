#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/run.h"

namespace shakedown {

/// Adds one run for all the tables in a text, as people save them, and names each row that it could not read.
/// Adds nothing if there is no table and no stray row.
void import_tables(std::string_view text, const std::string& source, Inputs& found);

/// Makes one measurement of the rows that have the same `row_key`.
void join_table_rows(std::vector<Run>& runs);

}  // namespace shakedown
