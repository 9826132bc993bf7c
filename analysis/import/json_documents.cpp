#include "analysis/import/json_documents.h"

#include <algorithm>

namespace shakedown {
namespace {

/// Shell and NCCL write braces too, but with no key after them. Old perftest does not quote its keys.
bool opens_object(std::string_view after_brace) {
  const std::string_view rest =
      after_brace.substr(std::min(after_brace.find_first_not_of(" \t\n"), after_brace.size()));
  return rest.starts_with('"') || rest.starts_with("//") || rest.starts_with("/*") ||
         rest.starts_with("test_info");
}

JsonDocument object_at_start(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (in_string) {
      at += c == '\\' ? 1 : 0;
      in_string = c != '"' && c != '\n';
    } else if (text.substr(at, 2) == "//") {
      at = std::min(text.find('\n', at), text.size());
    } else if (c == '}' && --depth == 0) {
      return {text.substr(0, at + 1)};
    } else {
      depth += c == '{' ? 1 : 0;
      in_string = c == '"';
    }
  }
  return {text, false};
}

}  // namespace

std::vector<JsonDocument> json_documents(std::string_view text) {
  std::vector<JsonDocument> documents;
  for (std::size_t at = text.find('{'); at != std::string_view::npos; at = text.find('{', at)) {
    const bool opens = opens_object(text.substr(at + 1));
    at += opens ? documents.emplace_back(object_at_start(text.substr(at))).text.size() : 1;
  }
  return documents;
}

}  // namespace shakedown
