#pragma once

#include "lib/core/json.h"
#include "lib/core/text.h"

namespace shakedown {

enum class DcgmStatus { pass, warn, fail, skip };
SHAKEDOWN_DECLARE_JSON(DcgmStatus);

/// By DCGM's word for it, in any case.
std::optional<DcgmStatus> find_dcgm_status(std::string_view word);

/// One test of DCGM's diagnostic on one GPU.
struct DcgmResult {
  std::string category;
  std::string test;
  /// DCGM's own number for the GPU; -1 for a result about the whole host.
  int gpu = -1;
  DcgmStatus status = DcgmStatus::skip;
  Message message;

  /// The EUD test needs a package of its own, and the NCCL test a setting. Few machines have either.
  [[nodiscard]] bool excused() const {
    return status == DcgmStatus::skip && contains_any(lower(test), {"eud", "nccl"});
  }
  /// Persistence mode is off, and it complains of nothing else.
  [[nodiscard]] bool only_lacks_persistence() const;
};
SHAKEDOWN_DECLARE_JSON(DcgmResult);

bool looks_like_dcgm(std::string_view text);

/// Reads what `dcgmi diag -j` prints in DCGM 3 and 4. Throws at anything else. A diagnostic that could not
/// finish gets a result with a warning.
std::vector<DcgmResult> parse_dcgm(std::string_view text);

}  // namespace shakedown
