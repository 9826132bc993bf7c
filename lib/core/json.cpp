#include "lib/core/json.h"

#include "lib/core/error.h"

namespace shakedown {

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

namespace {

/// Copying and comparing a value recurse, so depth is refused before one is built.
void refuse_deep_nesting(std::string_view text) {
  constexpr int max_depth = 64;
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string && c == '\\') {
      ++i;
    } else if (!in_string && c == '/') {
      const bool block = text.substr(i + 1, 1) == "*";
      i = std::min(text.find(block ? "*/" : "\n", i + 2), text.size()) + (block ? 1 : 0);
    } else if (c == '"') {
      in_string = !in_string;
    } else if (!in_string && (c == ']' || c == '}')) {
      --depth;
    } else if (!in_string && (c == '[' || c == '{') && ++depth > max_depth) {
      throw Error("JSON is nested deeper than the limit of {} levels", max_depth);
    }
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  refuse_deep_nesting(text);
  try {
    return Json::parse(text.begin(), text.end(), nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw Error("invalid JSON: {}", message.substr(message.find("] ") + 2, 300));
  }
}

std::vector<std::uint8_t> to_wire(const Json& value) { return Json::to_cbor(value); }

Json from_wire(std::span<const std::uint8_t> bytes) {
  return Json::from_cbor(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace shakedown
