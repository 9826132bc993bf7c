#pragma once

#include <cmath>
#include <cstring>

#include "lib/core/compact_shared.h"
#include "lib/core/json.h"
#include "lib/core/units.h"

namespace shakedown {

/// A group's further figures and the settings in force, by name. They pass whole from the input to the JSON
/// report, so only the importers and that report see `json`. An absent or mistyped one is unknown, or empty.
struct Figures {
  CompactShared<Json> json;

  [[nodiscard]] double number(const char* key) const { return number_in(at(key)); }
  [[nodiscard]] std::string text(const char* key) const {
    return at(key).is_string() ? at(key).get<std::string>() : "";
  }

  [[nodiscard]] std::vector<double> numbers(const char* key) const {
    std::vector<double> values;
    if (at(key).is_binary()) return unpacked(at(key));
    std::ranges::transform(at(key), std::back_inserter(values), number_in);
    return values;
  }

  [[nodiscard]] std::vector<Figures> list(const char* key) const {
    std::vector<Figures> items;
    for (const Json& item : at(key)) items.push_back({item});
    return items;
  }

  /// A time series, to a tenth. As a list it would take four times the room, for every GPU of a cluster.
  static Json packed(const std::vector<float>& series) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(series.data());
    return Json::binary(std::vector<std::uint8_t>(first, first + series.size() * sizeof(float)));
  }

  /// With every time series as a list.
  [[nodiscard]] Json whole() const {
    Json all = *json;
    for (Json& value : all)
      if (value.is_binary()) value = unpacked(value);
    return all;
  }

 private:
  static std::vector<double> unpacked(const Json& series) {
    std::vector<double> values;
    for (std::size_t at = 0; at < series.get_binary().size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &series.get_binary()[at], sizeof value);
      values.push_back(std::round(10.0 * value) / 10);
    }
    return values;
  }

  static double number_in(const Json& value) { return value.is_number() ? value.get<double>() : unknown; }

  [[nodiscard]] const Json& at(const char* key) const {
    static const Json absent;
    return json->contains(key) ? json->at(key) : absent;
  }
};

}  // namespace shakedown
