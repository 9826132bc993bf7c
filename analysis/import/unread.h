#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/import/log_lines.h"

// What becomes of a file that gave no result: it is listed as ignored, or it withholds a pass.

namespace shakedown {

struct Unread {
  Message why;
  /// It holds a measurement or tells of a failed run, or may.
  bool matters = false;
};

/// Nothing unless the start of a file shows that it is not text.
std::optional<Unread> describe_binary(std::string_view start);

/// For text in which no reader found anything. `name` is the file's.
Unread describe_text(std::string_view text, const std::string& name);

/// In a text that gave results: says which line no reader has claimed, though it holds a speed or tells that
/// hardware or a test failed. Empty if there is none.
Message first_unclaimed_news(std::string_view text, const std::function<bool(const LogLine&)>& is_claimed);

/// Whether its ending says that a file is an archive or compressed.
bool is_named_as_packed(const std::string& name);

/// What a table's header needs, or that the text's encoding hides it.
Message missing_header_help(std::string_view text);

/// A report of analyze has lost what made its rows fail, so reading it back could turn a failure into a pass.
bool is_own_report(std::string_view text);

/// A README or a script speaks of figures and errors without having had them.
bool is_documentation(std::string_view text, const std::string& name);

}  // namespace shakedown
