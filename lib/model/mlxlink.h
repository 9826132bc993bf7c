#pragma once

#include "lib/model/part_reading.h"

namespace shakedown {

/// What mlxlink printed of one port, as text or as JSON.
class MlxlinkOutput {
 public:
  /// Returns whether the line holds one of its fields.
  bool add(std::string_view line);
  /// Empty if it has no such field.
  [[nodiscard]] std::string field(const std::string& key) const;

  /// By metric, for those that the output shows. They name no part. One with no value says why.
  [[nodiscard]] std::map<std::string, PartReading> readings() const;
  /// What the module says is wrong with it.
  [[nodiscard]] Strings module_faults() const;

 private:
  [[nodiscard]] PartReading error_rate() const;
  [[nodiscard]] PartReading power_faults() const;

  std::string lanes_of_;
  std::map<std::string, std::string> fields_;
};

}  // namespace shakedown
