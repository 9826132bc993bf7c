#include "lib/runner/coordinator/schedule.h"

namespace shakedown {

namespace {

/// Whether an earlier attempt settled a trial. A failure settles it too: measuring again could not undo it.
bool settled(const RecordedRun& recorded, std::size_t case_index, std::size_t round, std::size_t group) {
  const std::vector<const Trial*> attempts = recorded.attempts(case_index, round, group);
  return std::ranges::any_of(attempts, [&](const Trial* trial) {
    return trial->failed() || trial->whole(recorded.manifest.plan.cases[case_index]);
  });
}

}  // namespace

std::vector<ScheduledCase> schedule_round(const RecordedRun& recorded, const Block& block, std::size_t round,
                                          const std::vector<std::vector<int>>& groups) {
  std::vector<ScheduledCase> schedule;
  std::vector<bool> needed_later(groups.size(), false);
  for (std::size_t index = block.end_case; index-- > block.first_case;) {
    ScheduledCase next{static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(round), {}};
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (settled(recorded, index, round, group)) continue;
      next.groups.push_back({group, groups[group], !needed_later[group]});
      needed_later[group] = true;
    }
    if (!next.groups.empty()) schedule.insert(schedule.begin(), std::move(next));
  }
  return schedule;
}

std::vector<std::vector<int>> planned_groups(const Manifest& manifest, const Block& block,
                                             std::size_t round) {
  const Tiling& tiling = manifest.plan.tiling_of(block);
  std::vector<std::vector<int>> groups;
  const Round& hosts = tiling.rounds.at(round);
  for (std::size_t group = 0; group < tiling.groups_in(hosts); ++group)
    groups.push_back(ranks_of(manifest.cluster, tiling, hosts, group));
  return groups;
}

void for_each_round(const RecordedRun& history, const Block& block, const SpareRound& spare_round,
                    const std::function<void(const std::vector<ScheduledCase>&, bool spare)>& run) {
  const Plan& plan = history.manifest.plan;
  const std::size_t planned = plan.tiling_of(block).rounds.size();
  for (std::size_t round = 0; round < planned; ++round)
    run(schedule_round(history, block, round, planned_groups(history.manifest, block, round)), false);
  const auto run_further = [&](const Block& cases, std::size_t most) {
    for (std::size_t round = planned; round < planned + most; ++round) {
      const std::vector<std::vector<int>> groups = spare_round(history, cases, round);
      if (groups.empty()) return;
      run(schedule_round(history, cases, round, groups), true);
    }
  };
  run_further(block, plan.tiling_of(block).spare_rounds);
  for (std::size_t index = block.first_case; index < block.end_case; ++index)
    run_further({index, index + 1}, plan.cases[index].retests);
}

}  // namespace shakedown
