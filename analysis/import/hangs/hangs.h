#pragma once

#include "analysis/model/run.h"

// What a training job leaves when it hangs or dies.

namespace shakedown {

inline constexpr std::uint64_t max_dump_bytes = 64 * mib;
inline constexpr int max_job_ranks = 1 << 20;

/// Adds a run for PyTorch's watchdog messages and one for NCCL's RAS report, where the text has them, and
/// marks the lines that they read, by their numbers.
void import_job_logs(std::string_view text, const std::string& source, std::vector<Run>& runs,
                     std::vector<bool>& claimed);

bool looks_like_a_pickle(std::string_view start);

/// Reads a pickle of lists, tuples, dicts, texts and numbers, leaving out the members named `skipped`. Throws
/// at anything that Python would import or call.
Json read_pickle(std::string_view bytes, const Strings& skipped);

bool looks_like_a_dump(std::string_view bytes);
/// A dump of PyTorch's flight recorder, as a pickle or as JSON. Its rank ends the file's name.
Run import_dump(std::string_view bytes, const std::string& source);

bool looks_like_ras_json(std::string_view text);
Run import_ras_json(std::string_view text, const std::string& source);

}  // namespace shakedown
