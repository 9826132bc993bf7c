#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "lib/core/fields.h"

namespace shakedown {

struct LogLine {
  std::size_t number = 0;
  /// Which process wrote it, where a launcher tagged it; otherwise empty.
  std::string_view stream;
  std::string_view text;
  /// With its labels and time stamps, and without colour codes and MPI's tags.
  std::string_view raw;
  /// These two are as `stream` and `text`, but take a word with a colon for a tag only if it is a host or a
  /// rank.
  std::string_view writer;
  std::string_view body;
};

/// Without a terminal's escape sequences.
/// Visits each line without what launchers, terminals and chat put around it: colour codes, mpirun, mpiexec
/// and srun tags, time stamps, "host: " labels and Markdown quoting. The views last for one call.
void for_each_log_line(std::string_view text, const std::function<void(const LogLine&)>& visit);

/// Whether a launcher or the system says in this line that a job died, was ended or could not start.
bool tells_of_death(std::string_view text);

/// Half a unit in the last printed digit: how far "12.34" or "1.0e+07" may be from the true value.
double rounding_of(std::string_view number);

}  // namespace shakedown
