#include "lib/core/text.h"

#include <fmt/format.h>

#include <bitset>
#include <cctype>
#include <numeric>

#include "lib/core/error.h"

namespace shakedown {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0U);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == to[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

/// The length of the harmless character that starts `text`, or 0 if its first byte must be escaped.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0U) != 0x80) return 0;
    code = code << 6U | (next & 0x3fU);
  }
  const unsigned least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < least || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

Strings split(std::string_view text, std::string_view separators) {
  // Every line of every log comes through here, and find_first_of makes a call for each byte.
  std::bitset<256> separates;
  for (const char c : separators) separates.set(static_cast<unsigned char>(c));
  Strings pieces;
  pieces.reserve(std::min<std::size_t>(text.size() / 4, 16));
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = start;
    while (end < text.size() && !separates[static_cast<unsigned char>(text[end])]) ++end;
    const std::string_view piece = trim(text.substr(start, end - start));
    if (!piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

bool is_utf8(std::string_view text) {
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = static_cast<unsigned char>(text[0]) < 0x80 ? 1 : harmless_length(text);
    if (length == 0) return false;
  }
  return true;
}

std::string shell_quoted(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+./,=:@%", {&c, 1});
  });
  if (plain) return std::string(word);
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return result + "'";
}

Message unknown_name_message(std::string_view kind, std::string_view name, const Strings& valid) {
  name = name.substr(0, 80);
  if (valid.empty()) return tr("unknown {} '{}'", kind, name);
  const std::string typed = lower(name);
  const auto nearest = std::ranges::min_element(
      valid, [&](const auto& a, const auto& b) { return edit_distance(typed, a) < edit_distance(typed, b); });
  const bool close = edit_distance(typed, *nearest) <= std::max<std::size_t>(2, typed.size() / 3);
  if (!close) return tr("unknown {} '{}' (valid: {})", kind, name, join(valid));
  return tr("unknown {} '{}'; did you mean '{}'? (valid: {})", kind, name, *nearest, join(valid));
}

std::string one_of(std::string_view kind, const std::string& name, const Strings& valid) {
  if (!has(valid, name)) throw Error(unknown_name_message(kind, name, valid));
  return name;
}

Strings some_of(std::string_view kind, std::string_view list, const Strings& valid) {
  Strings names;
  for (const std::string& name : split(lower(list), ", ")) add_once(names, one_of(kind, name, valid));
  if (names.empty()) throw Error("the list is empty");
  return names;
}

bool natural_less(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    if (is_decimal_digit(left[0]) && is_decimal_digit(right[0])) {
      const std::string_view a = take_number(left);
      const std::string_view b = take_number(right);
      if (a != b) return a.size() == b.size() ? a < b : a.size() < b.size();
    } else if (left[0] != right[0]) {
      return left[0] < right[0];
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.size() < right.size();
}

}  // namespace shakedown
