#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/core/file.h"
#include "lib/results/manifest.h"
#include "lib/results/trial.h"

namespace shakedown {

/// All that a results file records, with the ranks of each trial combined.
struct Ledger {
  Manifest manifest;
  /// Absent if another tool repacked the file: it can then be read but not resumed.
  std::optional<Layout> layout;
  std::map<TrialKey, Trial> trials;
  /// Supervisors that stopped answering outside any trial of theirs.
  std::vector<Mishap> lost;
  /// Bad checksums and overflows. Any of these rules out a pass.
  Messages damage;
  std::vector<Extent> used;
  std::uint32_t last_attempt = 0;
  /// The last attempt reached its end.
  bool ended = false;

  /// Every attempt of one group at one round of a case, earliest first.
  [[nodiscard]] std::vector<const Trial*> attempts(std::size_t case_index, std::size_t round,
                                                   std::size_t group) const;
};

/// Reads one rank at a time, so memory grows with the groups and not with the ranks. Safe during a run.
/// Errors call it `name`, if that is given.
Ledger read_ledger(const Path& path, const std::string& name = "");

}  // namespace shakedown
