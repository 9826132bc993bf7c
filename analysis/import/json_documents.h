#pragma once

#include <string_view>
#include <vector>

namespace shakedown {

struct JsonDocument {
  std::string_view text;
  /// False if the text ends before its last brace.
  bool closed = true;
};

/// The outermost JSON objects in a text, which other programs' output may surround.
std::vector<JsonDocument> json_documents(std::string_view text);

}  // namespace shakedown
