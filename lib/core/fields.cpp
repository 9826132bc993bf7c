#include "lib/core/fields.h"

#include <charconv>

#include "lib/core/units.h"

namespace shakedown {

Field::Field(std::string_view line) {
  const auto bare = [](std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\""), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\",") + 1);
  };
  const std::size_t colon = std::min(line.find(':'), line.size());
  key = bare(line.substr(0, colon));
  value = bare(line.substr(std::min(colon + 1, line.size())));
}

double leading_number(std::string_view text) {
  text = trim(text);
  double value = unknown;
  if (!text.empty() && contains("-0123456789", text.substr(0, 1)))
    std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string_view after(std::string_view text, std::string_view start, std::string_view ends) {
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find_first_of(ends));
}

std::string without_colour(std::string_view line) {
  std::string plain;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '\x1b') {
      plain += line[at];
    } else if (at + 1 < line.size() && line[at + 1] == '[') {
      at = std::min(line.find_first_not_of("0123456789;?", at + 2), line.size());
    } else if (at + 1 < line.size() && line[at + 1] == ']') {
      at = std::min(line.find('\a', at), line.size());
    } else {
      at += at + 1 < line.size() && line[at + 1] == '(' ? 2U : 1U;
    }
  }
  return plain;
}

}  // namespace shakedown
