#pragma once

#include "analysis/run.h"

namespace shakedown {

bool looks_like_results_json(std::string_view text);

/// Reads the per-GPU results.json of a concurrency sweep. Where it has each process's rate, the totals are
/// computed again, and a difference is reported.
Run import_results_json(std::string_view text, const std::string& source);

}  // namespace shakedown
