#include "lib/runner/coordinator/plan_changes.h"

#include <map>
#include <set>

namespace shakedown {
namespace {

Round round_of_hosts(const std::vector<Strings>& groups, const std::map<std::string, int>& numbers) {
  Round round;
  std::set<int> used;
  for (const Strings& names : groups) {
    HostGroup& group = round.emplace_back();
    for (const std::string& name : names) {
      if (!numbers.contains(name)) throw Error("--round names {}, which is no host of this job", name);
      if (!used.insert(group.emplace_back(numbers.at(name))).second)
        throw Error("--round names {} twice", name);
    }
    std::ranges::sort(group);
    if (group.size() != round[0].size()) throw Error("the groups of one --round must be of one size");
  }
  return round;
}

}  // namespace

void plan_repeated_runs(Manifest& manifest, const Profile& profile) {
  Plan& plan = manifest.plan;
  const Profile fitted = profile.for_fleet_of(manifest.cluster.hosts.size());
  std::map<std::pair<std::size_t, int>, std::size_t> repeated;
  for (Case& planned : plan.cases) {
    if (planned.readings || !planned.skip_reason.empty() || plan.tilings[planned.tiling].spare_rounds > 0)
      continue;
    Strings variants = planned.also_covers;
    variants.push_back(planned.variant);
    for (const Limit* limit : fitted.limits_for(planned.test, planned.shape(), manifest.program, variants))
      planned.runs = std::max(planned.runs, limit->runs);
    if (planned.runs == 1) continue;
    const auto [entry, added] = repeated.try_emplace({planned.tiling, planned.runs}, plan.tilings.size());
    if (added) {
      Tiling longer = plan.tilings[planned.tiling];
      const std::vector<Round> once = longer.rounds;
      for (int run = 1; run < planned.runs; ++run)
        longer.rounds.insert(longer.rounds.end(), once.begin(), once.end());
      plan.tilings.push_back(longer);
    }
    planned.tiling = entry->second;
  }
}

void keep_to_rounds(Manifest& manifest, const std::vector<std::vector<Strings>>& rounds) {
  std::map<std::string, int> numbers;
  for (int host = 0; host < manifest.cluster.host_count(); ++host)
    numbers[manifest.cluster.host(host).name] = host;
  std::map<int, std::vector<Round>> by_size;
  for (const std::vector<Strings>& groups : rounds)
    by_size[static_cast<int>(groups[0].size())].push_back(round_of_hosts(groups, numbers));
  Plan& plan = manifest.plan;
  std::erase_if(plan.cases, [&](const Case& planned) {
    return planned.diagnostic || !planned.skip_reason.empty() || !by_size.contains(planned.nodes);
  });
  if (plan.cases.empty()) throw Error("no case of the plan is for groups of the size that --round gives");
  for (const Case& planned : plan.cases) {
    plan.tilings[planned.tiling].rounds = by_size[planned.nodes];
    plan.tilings[planned.tiling].spare_rounds = 0;
  }
}

}  // namespace shakedown
