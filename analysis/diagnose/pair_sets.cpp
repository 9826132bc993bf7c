#include "analysis/diagnose/pair_sets.h"

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// GPUs that are further from their rail, or share it with more others, are slower when healthy too.
std::string gpu_class(const Run& run, const Group& group) {
  if (!run.cluster || group.gpus.size() != 1) return "";
  const std::vector<Gpu>& gpus = run.cluster->hosts[0].gpus;
  if (group.gpus[0] >= std::ssize(gpus)) return "";
  const Gpu& gpu = gpus[static_cast<std::size_t>(group.gpus[0])];
  const auto sharers = std::count_if(gpus.begin(), gpus.end(),
                                     [&](const Gpu& other) { return other.near_rails == gpu.near_rails; });
  return fmt::format("{} {}", gpu.rail_distance, sharers);
}

/// The plateau, since a collapse hides behind a peak. Nothing for a pair that was never given its chance.
std::optional<Point> pair_point(const Measurement& measurement, const Group& group) {
  if (group.health == Health::failed) return Point{.value = 0};
  // A log that breaks off is what a hang leaves. In our own files a hang is recorded as one.
  if (group.trouble == Trouble::cut_off) {
    return Point{.value = 0};
  }
  const Point* point = pick_point(group, measurement.test, {Statistic::Kind::plateau, 0});
  if (group.health != Health::sound || point == nullptr) return std::nullopt;
  return *point;
}

/// Our own runs are never mixed. Logs are pooled if they ran with the same settings.
std::string case_key(const Result& result) {
  Environment settings = result.run->environment;
  std::erase_if(settings, [](const auto& setting) {
    return setting.first.starts_with("NCCL_DEBUG") || setting.first == "NCCL_HOSTID";
  });
  return fmt::format("{} {} {} {}", result.subject(), result.measurement->variant,
                     result.measurement->diagnostic,
                     result.run->cluster ? result.run->source : to_text(settings));
}

void add_pair(PairSet& set, const Result& result, const Group& group, const Point& point) {
  const auto number_of = [&](const std::string& host) {
    const auto [found, fresh] = set.numbers.emplace(host, static_cast<int>(set.hosts.size()));
    if (fresh) set.hosts.push_back(host);
    return found->second;
  };
  set.subject = result.subject();
  set.narrowing = result.measurement->diagnostic;
  set.separate_runs = !result.run->cluster;
  set.missed_limit = set.missed_limit || (result.missed && !unreachable(result));
  set.pairs.push_back({number_of(group.hosts[0]), number_of(group.hosts[1]), point.value, point.noise});
  set.groups.push_back(&group);
}

}  // namespace

std::vector<PairSet> gather_pairs(const Report& report) {
  // Sweeps of different lengths are not comparable. A pair that failed has no length, and joins the first.
  std::map<std::string, std::uint64_t> usual_size;
  for (const Result& result : report.results) {
    if (result.group->health == Health::sound) {
      usual_size.emplace(case_key(result), largest_size(*result.group));
    }
  }
  std::vector<PairSet> sets;
  std::map<std::string, std::size_t> by_key;
  for (const Result& result : report.results) {
    if (result.measurement->shape.nodes != 2 || !is_collective(result.measurement->test)) continue;
    const std::string key = case_key(result);
    for (const Group& group : result.measurement->groups) {
      const std::optional<Point> point = pair_point(*result.measurement, group);
      if (!point || group.hosts.size() != 2 || group.hosts[0] == group.hosts[1]) continue;
      const std::uint64_t size =
          point->value > 0 && !result.run->cluster ? largest_size(group) : usual_size[key];
      const auto [entry, added] =
          by_key.emplace(fmt::format("{} {} {}", key, size, gpu_class(*result.run, group)), sets.size());
      add_pair(added ? sets.emplace_back() : sets[entry->second], result, group, *point);
    }
  }
  return sets;
}

}  // namespace shakedown
