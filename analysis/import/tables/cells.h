#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "lib/core/text.h"

// One cell as people type it.

namespace shakedown {

/// Chinese and Japanese input methods type digits, letters and commas in their full-width forms.
std::string narrowed(std::string_view text);

/// Without Markdown's emphasis, or the ="0016" with which a spreadsheet keeps leading zeros.
std::string plain_cell(std::string_view cell);

/// "47.29 GB/s" as its number and its unit.
std::pair<std::string, std::string> split_unit(const std::string& cell);

/// Whether it is a number, in any convention, with or without a unit.
bool is_figure_cell(const std::string& cell);

/// The test that a cell names, however it is spelt; empty if none. A table may hold collectives, perftest's
/// tests and node_check's figures.
std::string test_in_cell(std::string_view cell);

/// Whether a note beside a table says that a run went wrong.
bool notes_a_failure(std::string_view line);

/// Whether a line that no header explains has a test and a figure, as a row does and a title does not.
bool looks_like_a_row(std::string_view line);

}  // namespace shakedown
