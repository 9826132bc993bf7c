#include "analysis/import/results/large_runs.h"

#include <unordered_map>

namespace shakedown {
namespace {

bool can_fold(const Group& group) {
  return group.health == Health::sound && group.gpus.size() == 1 && group.points.size() == 1 &&
         group.doubt.empty();
}

bool read_alike(const Group& first, const Group& second) {
  const auto bound_of = [](const Group& group) { return std::fmax(group.bound->value, -1); };
  return first.points[0].value == second.points[0].value && first.note == second.note &&
         bound_of(first) == bound_of(second) && *first.figures.json == *second.figures.json;
}

}  // namespace

std::vector<HostRange> batches_of(const Manifest& manifest) {
  constexpr std::uint32_t most_at_once = 64;
  constexpr std::uint32_t batch = 16;
  const Plan& plan = manifest.plan;
  const std::vector<Round> each_alone = tile_hosts(manifest.cluster.host_count(), 1);
  const auto runs_alone = [&](const Case& planned) {
    if (!planned.skip_reason.empty()) return true;
    const Tiling& tiling = plan.tilings[planned.tiling];
    return !planned.item.empty() && !planned.timeline && tiling.spare_rounds + planned.retests == 0 &&
           tiling.rounds == each_alone;
  };
  if (manifest.cluster.hosts.size() <= most_at_once || !std::ranges::all_of(plan.cases, runs_alone))
    return {HostRange{}};
  std::vector<HostRange> batches;
  for (std::uint32_t first = 0; first < manifest.cluster.hosts.size(); first += batch)
    batches.push_back({first, first + batch});
  return batches;
}

void SharedValues::share(Measurement& measurement) {
  Figures before;
  for (Group& group : measurement.groups) {
    if (*group.figures.json == *before.json) group.figures = before;
    before = group.figures;
    for (CompactList<std::string>* names : {&group.hosts, &group.endpoints})
      if (names->size() > 1) *names = lists_.try_emplace(**names, *names).first->second;
  }
}

void fold_alike_gpus(Measurement& measurement) {
  std::vector<Group> kept;
  kept.reserve(measurement.groups.size());
  std::unordered_map<std::string, std::vector<std::size_t>> places;
  for (Group& group : measurement.groups) {
    if (can_fold(group)) {
      std::vector<std::size_t>& own = places[group.hosts[0]];
      const auto alike =
          std::ranges::find_if(own, [&](std::size_t place) { return read_alike(kept[place], group); });
      if (alike != own.end()) {
        add_once(kept[*alike].gpus.edit(), group.gpus[0]);
        continue;
      }
      own.push_back(kept.size());
    }
    kept.push_back(std::move(group));
  }
  for (const auto& [host, own] : places) {
    for (const std::size_t place : own) {
      if (kept[place].gpus.size() > 1)
        kept[place].endpoints = {fmt::format("GPU {}", fmt::join(kept[place].gpus, ","))};
    }
  }
  kept.shrink_to_fit();
  measurement.groups = std::move(kept);
}

}  // namespace shakedown
