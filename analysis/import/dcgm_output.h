#pragma once

#include "analysis/run.h"
#include "lib/model/dcgm.h"

namespace shakedown {

/// Adds one host's results to `measurements`: one for each of DCGM's tests, with a group for each GPU.
/// The host has `gpus`; 0 if that is not known.
void add_dcgm_results(std::vector<Measurement>& measurements, const std::vector<DcgmResult>& results,
                      const Strings& hosts, std::size_t gpus);

/// Saved output of `dcgmi diag -j`. Output that cannot be understood gives an ERROR result.
Run import_dcgm(std::string_view text, const std::string& source);

/// The same without -j: one run for each table in the text.
std::vector<Run> import_dcgm_tables(std::string_view text, const std::string& source);

}  // namespace shakedown
