#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/model/run.h"
#include "lib/core/files/file.h"

namespace shakedown {

inline constexpr std::uint64_t max_log_bytes = gib;
inline constexpr std::uint64_t max_table_bytes = 64 * mib;

/// What the user can say about logs that do not say it themselves.
struct ImportHints {
  std::string collective;
  std::optional<Shape> shape;
  /// A file that is read for another purpose, and so is no input even if it lies in a folder of them.
  Path set_aside;
};

/// Reads files, folders and archives, recognising each file by its content. Every file ends up in a run,
/// among the unreadable or among the ignored, and none stops the others.
Inputs read_inputs(const std::vector<Path>& paths, const ImportHints& hints);

/// What can be settled only once all files are in: which rows are one sweep, and which names are one host.
void combine_inputs(Inputs& inputs);

/// Each of these must have a result.
void expect_hosts(Inputs& inputs, const Strings& hosts);

/// Adds its runs as a later attempt than any so far. `apply_retests` then lets them supersede.
void add_retest(Inputs& inputs, Inputs retest);

}  // namespace shakedown
