#pragma once

#include <map>
#include <string>

#include "lib/core/json.h"

namespace shakedown {

/// What a rank has to say beside its readings. The keys name a series, or a device.
struct Notes {
  using Texts = std::map<std::string, std::string>;

  /// What lies behind a figure, such as which Xid was seen.
  Texts about;
  /// What could not be measured here, and why.
  Texts skipped;
  /// Failures that the job outlived.
  Texts faults;
  /// Whatever else the program stores, such as the settings in force.
  Json data;
};
SHAKEDOWN_DECLARE_JSON(Notes);

}  // namespace shakedown
