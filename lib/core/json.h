#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/core/text.h"

namespace shakedown {

using Json = nlohmann::ordered_json;

/// JSON text. Invalid UTF-8 is replaced, since logs and host names may hold any bytes. NaN becomes null.
std::string to_text(const Json& value, int indent = -1);

/// Throws Error with the line and column, or when the nesting is deeper than any real document's.
Json parse_json(std::string_view text);

/// A message is written in English.
inline void to_json(Json& json, const Message& value) { json = value.english(); }
inline void from_json(const Json& json, Message& value) { value = json.get<std::string>(); }

/// The form that travels between processes. Unlike text it keeps NaN and raw bytes.
std::vector<std::uint8_t> to_wire(const Json& value);
Json from_wire(std::span<const std::uint8_t> bytes);

}  // namespace shakedown

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and member names
#define SHAKEDOWN_DECLARE_JSON(Type)           \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value)

/// Maps the listed members to keys of the same names. A missing key keeps the member's default, which is
/// what lets a later release add members and still open older files.
#define SHAKEDOWN_DEFINE_JSON(Type, ...)                                       \
  void to_json(Json& json, const Type& value) {                                \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(SHAKEDOWN_JSON_PUT, __VA_ARGS__)) \
  }                                                                            \
  void from_json(const Json& json, Type& value) {                              \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(SHAKEDOWN_JSON_GET, __VA_ARGS__)) \
  }
#define SHAKEDOWN_JSON_PUT(member) json[#member] = value.member;
#define SHAKEDOWN_JSON_GET(member) \
  if (json.contains(#member)) json.at(#member).get_to(value.member);
// NOLINTEND(bugprone-macro-parentheses)
