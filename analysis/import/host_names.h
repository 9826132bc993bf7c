#pragma once

#include <string_view>

#include "analysis/run.h"

// A verdict is about hosts, so a name must stand for exactly one.

namespace shakedown {

/// "localhost", "xxx", "<redacted>", a spreadsheet's "#N/A": names that many hosts may have.
bool is_placeholder(std::string_view name);

/// The host in a tag such as pdsh's "n7:". Empty for a rank's tag, or a word such as "error:".
std::string host_in_tag(std::string_view tag);

/// Drops the domain from a name that is also given without. Gives a vague name that several files use its
/// file as well, and makes a name that is not valid text printable, withholding a pass from its results.
void settle_host_names(Inputs& inputs);

}  // namespace shakedown
