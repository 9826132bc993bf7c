#pragma once

#include "lib/core/json.h"
#include "lib/core/units.h"

namespace shakedown {

/// A figure of one part of a host.
struct PartReading {
  /// A port's name, "GPU 3", "DIMM A1" or "NVMe nvme2", each of which can be at fault by itself. With any
  /// other, such as "NUMA 0", the fault is the host's.
  std::string part;
  double value = unknown;
  /// What lies behind the figure, or why there is none.
  std::string note;
  /// The most that this part may show, where that depends on the part.
  double most = unknown;
  /// Only the readings that have the same are compared with each other.
  std::string kind;
};
using PartReadings = std::vector<PartReading>;

/// Most parts count 0 and have no more to say. These are stored as their names alone, one on each line.
inline std::string remove_clean_parts(PartReadings& parts) {
  constexpr std::size_t most_bytes = 4 * kib;
  std::string names;
  std::erase_if(parts, [&](const PartReading& reading) {
    if (reading.value != 0 || reading.most > 0) return false;
    if (names.size() < most_bytes) names += reading.part + "\n";
    return true;
  });
  return names;
}

inline void to_json(Json& json, const PartReading& value) {
  json = {{"part", value.part}, {"value", value.value}};
  if (!value.note.empty()) json["note"] = value.note;
  if (value.most > 0) json["most"] = value.most;
  if (!value.kind.empty()) json["kind"] = value.kind;
}

inline void from_json(const Json& json, PartReading& value) {
  value = {json.at("part"), json.at("value").is_number() ? json.at("value").get<double>() : unknown,
           json.value("note", ""), json.value("most", unknown), json.value("kind", "")};
}

}  // namespace shakedown
