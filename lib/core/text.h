#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/message.h"

namespace shakedown {

using Strings = std::vector<std::string>;
/// Variables, by name.
using Environment = std::map<std::string, std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

/// The trimmed, non-empty pieces between any of `separators`.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator = ", ");

/// "1 host", "2 hosts", for a terminal. A report uses `tr_n`.
std::string counted(std::size_t count, std::string_view noun);

/// Shows control characters, direction overrides and invalid UTF-8 as escapes, so that text from a file or a
/// host can neither drive a terminal nor forge a line.
std::string printable(std::string_view text);

/// Up to 40 small letters, digits and underscores, which need no quoting anywhere.
inline bool is_plain_name(std::string_view text) {
  return !text.empty() && text.size() <= 40 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

bool is_utf8(std::string_view text);

/// One word of a shell command.
std::string shell_quoted(std::string_view word);

/// "unknown KIND 'name'", with the nearest valid name and the full list.
Message unknown_name_message(std::string_view kind, std::string_view name, const Strings& valid);
/// `name`, if it is valid. Otherwise throws that message.
std::string one_of(std::string_view kind, const std::string& name, const Strings& valid);
/// These two go between an enumeration and its `names`, which are in its order.
template <typename Enum, typename Names>
Enum enum_named(std::string_view kind, const std::string& name, const Names& names) {
  const Strings valid(names.begin(), names.end());
  return static_cast<Enum>(std::ranges::find(valid, one_of(kind, name, valid)) - valid.begin());
}

template <typename Enum, typename Names>
std::string name_in(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

/// The items of a comma-separated list, in lower case and each once. Throws if it is empty or one is invalid.
Strings some_of(std::string_view kind, std::string_view list, const Strings& valid);

/// Orders runs of digits by value: mlx5_2 comes before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

inline bool contains(std::string_view text, std::string_view part) {
  // find() is the faster on a line, and memmem() on a whole file.
  if (text.size() < 512 || part.empty()) return text.find(part) != std::string_view::npos;
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

inline bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

/// Removes the first line from `text`, and returns it without its end.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

template <typename Range, typename Value>
bool has(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <typename Value>
void add_once(std::vector<Value>& values, const std::type_identity_t<Value>& value) {
  if (!has(values, value)) values.push_back(value);
}

}  // namespace shakedown
