#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/core/files/file.h"
#include "lib/core/units.h"

namespace shakedown {

inline constexpr std::uint64_t max_config_bytes = 4 * mib;
inline constexpr std::uint64_t max_line_bytes = 16 * mib;

/// Text as any editor or spreadsheet saved it, as UTF-8 with LF line ends and no byte order mark. UTF-16 and
/// UTF-32 are converted; no-break spaces become spaces. Throws if a line is longer than `max_line_bytes`.
std::string decode_text(std::string bytes);

/// Without a Markdown fence around the whole of it. Line numbers stay as they were.
std::string_view unfenced(std::string_view text);

/// Reads and decodes a file or a pipe. Throws, naming the file, if it holds more than `max_bytes`.
std::string read_text_file(const Path& path, std::uint64_t max_bytes);

}  // namespace shakedown
