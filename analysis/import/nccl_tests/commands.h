#pragma once

#include <string>
#include <string_view>

#include "analysis/import/log_lines.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// Follows the shell commands pasted above a log. Without NCCL_DEBUG, nothing else shows the settings.
class CommandReader {
 public:
  struct Launch {
    /// Empty if no command names one.
    std::string collective;
    /// NCCL's variables.
    Environment settings;
  };

  void read(const LogLine& line);
  /// For the run that begins now. What was exported holds for later runs too.
  Launch take();

 private:
  Environment exported_;
  Launch next_;
  /// The last line ended in a backslash.
  bool continued_ = false;
};

}  // namespace shakedown
