#pragma once

#include "lib/core/error.h"
#include "lib/core/units.h"

// What a soak records, for soak_check and for analyze. A reading's `time_us` says how long before its
// `unix_time` the thing began, and its `device` or `peer` names a port of its host or a member of its group.
//
// A rate has a reading for each stretch of the soak. Its `value` is the lowest that lasted `soak_hold_s`, and
// its `it_per_s` the mean. A count has a reading for each event, and a zero for each round in which it is
// watched. A share has the mean of each stretch, over so many `iterations`. Any other figure has the highest
// of each stretch, and as its `it_per_s` the most that the card allows.

namespace shakedown {

inline constexpr double soak_hold_s = 3;

/// The series that have a part of their own in the record.
namespace soak_series {
/// A zero as a round begins, and its length as it ends.
inline constexpr const char* duration = "soak_duration";
inline constexpr const char* fabric = "soak_fabric";
/// No metric. The seconds for which a rank's group stood still, with the `peer` if it was waiting for that.
inline constexpr const char* stall = "stall_s";
/// No metric. A rate: that with a rank's slowest partner, its `peer`, over that with its best.
inline constexpr const char* slowest_path = "slowest_path";
/// No readings. `analyze` counts them.
inline constexpr const char* dips = "soak_dips";
}  // namespace soak_series

inline double parse_soak_duration(std::string_view text) {
  if (to_number(text)) throw Error("'{0}' needs a unit, as in {0}s, {0}m or {0}h", text);
  const double seconds = parse_duration(text);
  if (seconds < 10 || seconds > 30 * 86400.0) throw Error("a soak takes from 10s to 30d, unlike '{}'", text);
  return seconds;
}

}  // namespace shakedown
