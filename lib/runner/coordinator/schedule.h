#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lib/results/recorded_run.h"

namespace shakedown {

struct ScheduledGroup {
  std::uint32_t index = 0;
  std::vector<int> ranks;
  /// No later case of this round needs the group.
  bool last = false;
};

/// One case in one round: the groups that run it side by side.
struct ScheduledCase {
  std::uint32_t case_index = 0;
  std::uint32_t round = 0;
  std::vector<ScheduledGroup> groups;
  /// As in its jobs.
  double limit = 0;
};

/// What `recorded` still lacks of one round of a block, in running order.
std::vector<ScheduledCase> schedule_round(const RecordedRun& recorded, const Block& block, std::size_t round,
                                          const std::vector<std::vector<int>>& groups);

/// The ranks of each group of a planned round.
std::vector<std::vector<int>> planned_groups(const Manifest& manifest, const Block& block, std::size_t round);

/// The groups of ranks for a further round of a block, from the results so far; none to end them.
using SpareRound =
    std::function<std::vector<std::vector<int>>(const RecordedRun&, const Block&, std::size_t round)>;

/// Gives `run` each round of a block in turn: those of its tiling, its spare ones, and then each case's
/// retests. What `run` adds to `history` decides the later ones.
void for_each_round(const RecordedRun& history, const Block& block, const SpareRound& spare_round,
                    const std::function<void(const std::vector<ScheduledCase>&, bool spare)>& run);

}  // namespace shakedown
