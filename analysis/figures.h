#pragma once

#include "lib/core/json.h"
#include "lib/core/units.h"

namespace shakedown {

/// A group's further figures and the settings in force, by name. They pass whole from the input to the JSON
/// report, so only the importers and that report see `json`. An absent or mistyped one is unknown, or empty.
struct Figures {
  Json json;

  [[nodiscard]] double number(const char* key) const { return number_in(at(key)); }
  [[nodiscard]] std::string text(const char* key) const {
    return at(key).is_string() ? at(key).get<std::string>() : "";
  }

  [[nodiscard]] std::vector<double> numbers(const char* key) const {
    std::vector<double> values;
    std::ranges::transform(at(key), std::back_inserter(values), number_in);
    return values;
  }

  [[nodiscard]] std::vector<Figures> list(const char* key) const {
    std::vector<Figures> items;
    for (const Json& item : at(key)) items.push_back({item});
    return items;
  }

 private:
  static double number_in(const Json& value) { return value.is_number() ? value.get<double>() : unknown; }

  [[nodiscard]] const Json& at(const char* key) const {
    static const Json absent;
    return json.contains(key) ? json.at(key) : absent;
  }
};

}  // namespace shakedown
