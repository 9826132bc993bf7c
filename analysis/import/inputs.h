#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "lib/core/file.h"

namespace shakedown {

inline constexpr std::uint64_t max_log_bytes = gib;
inline constexpr std::uint64_t max_table_bytes = 64 * mib;

/// What the user can say about logs that do not say it themselves.
struct ImportHints {
  std::string collective;
  std::optional<Shape> shape;
};

/// Reads files and folders, recognising each file by its content. A file that cannot be read is noted and
/// does not stop the others.
Inputs read_inputs(const std::vector<Path>& paths, const ImportHints& hints);

/// The runs in decoded text; none if it is no format that we know. Throws if it is one, but broken.
std::vector<Run> import_text(const std::string& text, const std::string& source, const ImportHints& hints);

}  // namespace shakedown
