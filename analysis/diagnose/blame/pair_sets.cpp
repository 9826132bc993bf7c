#include "analysis/diagnose/blame/pair_sets.h"

#include "analysis/diagnose/blame/paths.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// GPUs that are further from their rail, or share it with more others, are slower when healthy too.
std::pair<int, std::ptrdiff_t> gpu_class(const Run& run, const Group& group) {
  if (!run.cluster || group.gpus.size() != 1) return {-1, 0};
  const std::vector<Gpu>& gpus = run.compared_hosts().model.gpus;
  if (group.gpus[0] >= std::ssize(gpus)) return {-1, 0};
  const Gpu& gpu = gpus[static_cast<std::size_t>(group.gpus[0])];
  return {gpu.rail_distance, group.rail_sharers > 0
                                 ? group.rail_sharers
                                 : std::ranges::count(gpus, gpu.near_rails, &Gpu::near_rails)};
}

/// The plateau, since a collapse hides behind a peak. Nothing for a pair that was never given its chance.
std::optional<Point> pair_point(const Measurement& measurement, const Group& group) {
  if (group.trouble == FailureKind::lost) return std::nullopt;
  if (group.health == Health::failed) return Point{.value = 0};
  // A log that breaks off is what a hang leaves. In our own files a hang is recorded as one.
  if (group.trouble == FailureKind::cut_off) return Point{.value = 0};
  const Point* point = pick_point(group, measurement.test, {Statistic::Kind::plateau, 0});
  if (group.health != Health::sound || point == nullptr) return std::nullopt;
  return *point;
}

/// Our own runs are never mixed. Logs are pooled if they ran with the same settings.
auto likeness_of(const GroupRef& ref, const Inputs& inputs) {
  const Result& result = *ref.result;
  Environment settings = result.run->environment;
  std::erase_if(settings, [](const auto& setting) {
    return setting.first.starts_with("NCCL_DEBUG") || setting.first == "NCCL_HOSTID";
  });
  const Run& run = *result.run;
  return std::tuple(result.measurement->key(), result.measurement->diagnostic, run.rehearsal,
                    run.cluster ? run.source : "", run.cluster ? Environment{} : settings,
                    gpu_class(run, ref.group()), ref.verdict().one_domain,
                    inputs.models_of(ref.group().hosts));
}

struct MeasuredPair : GroupRef {
  Point point;
  /// In natural order.
  std::pair<std::string, std::string> hosts;
};

/// Each log is a launch of its own, so a good one cannot show that a bad one was a passing disturbance.
void keep_the_worst_of_each_pair(std::vector<MeasuredPair>& pairs) {
  constexpr double as_bad = 1.1;
  std::map<std::pair<std::string, std::string>, double> worst;
  for (const MeasuredPair& pair : pairs) {
    double& value = worst.try_emplace(pair.hosts, pair.point.value).first->second;
    value = std::min(value, pair.point.value);
  }
  std::erase_if(pairs,
                [&](const MeasuredPair& pair) { return pair.point.value > as_bad * worst[pair.hosts]; });
}

/// Hosts are numbered and pairs ordered by name, so that ties break alike whatever the order of the inputs.
PairSet set_of(const Judgement& judgement, std::vector<MeasuredPair> pairs) {
  const Result& first = *pairs[0].result;
  PairSet set{.subject = first.subject(),
              .shape = first.measurement->shape,
              .narrowing = first.measurement->diagnostic,
              .separate_runs = !first.run->cluster,
              .rehearsal = first.run->rehearsal};
  if (set.separate_runs) keep_the_worst_of_each_pair(pairs);
  std::ranges::sort(pairs, {},
                    [](const MeasuredPair& pair) { return std::tie(pair.hosts, pair.point.value); });
  for (const MeasuredPair& pair : pairs) {
    for (const std::string& host : pair.group().hosts) {
      if (set.numbers.emplace(host, 0).second) set.hosts.push_back(host);
    }
  }
  std::ranges::sort(set.hosts, natural_less);
  for (int number = 0; number < std::ssize(set.hosts); ++number) set.numbers[set.host(number)] = number;
  set.pairs_of.resize(set.hosts.size());
  for (const MeasuredPair& pair : pairs) {
    const GroupVerdict& verdict = pair.verdict();
    const Strings& hosts = pair.group().hosts;
    set.missed_limit =
        set.missed_limit || (verdict.missed && verdict.status == Status::fail && !verdict.unreachable);
    set.unjudged = set.unjudged || (verdict.status == Status::evidence && !set.rehearsal && !set.narrowing);
    set.pairs.push_back({set.numbers[hosts[0]], set.numbers[hosts[1]], pair.point.value, pair.point.noise});
    for (const std::string& host : hosts)
      set.pairs_of.begin()[set.numbers[host]].push_back(set.groups.size());
    set.groups.push_back(static_cast<const GroupRef&>(pair));
    if (pair.group().trouble == FailureKind::wrong_data) {
      set.wrong_with[set.pairs.back().first].insert(set.pairs.back().second);
      set.wrong_with[set.pairs.back().second].insert(set.pairs.back().first);
    }
    set.wire_share = std::fmin(set.wire_share, pair.result->wire_gb_s / pair.result->value);
  }
  // Hosts that share a machine's CPUs are held only by what no limit judged.
  if (set.unjudged || (first.run->real_hardware() && !set.narrowing))
    set.blocking_loss = loss_that_blocks(judgement, !set.unjudged);
  if (first.measurement->test.is(Scope::rdma)) set.rail = first.measurement->device;
  if (!pairs[0].verdict().one_domain) place_pairs(set, judgement);
  return set;
}

}  // namespace

std::vector<Evidence> PairSet::slow_pairs(const std::vector<int>& some, double level, double loss) const {
  std::vector<Evidence> slow;
  for (const int number : some) {
    for (const std::size_t place : pairs_of.begin()[number]) {
      if (!(pairs[place].value >= level * (1 - std::fmin(loss / 2, 0.1))))
        slow.push_back({groups[place], level});
    }
  }
  return slow;
}

std::vector<PairSet> gather_pairs(const Judgement& judgement) {
  // By case, and then by the sweep's length, since sweeps of different lengths are not comparable.
  using Likeness = decltype(likeness_of({}, *judgement.inputs));
  std::map<Likeness, std::map<std::uint64_t, std::vector<MeasuredPair>>> cases;
  std::map<Likeness, std::vector<MeasuredPair>> failures;
  for (const GroupRef& ref : judgement.group_refs()) {
    const Result& result = *ref.result;
    if (result.measurement->shape.nodes != 2 || !result.measurement->test.is(Scope::collective)) continue;
    const Group& group = ref.group();
    const std::optional<Point> point = pair_point(*result.measurement, group);
    if (!point || group.hosts.size() != 2 || group.hosts[0] == group.hosts[1]) continue;
    const MeasuredPair pair{ref, *point, std::minmax(group.hosts[0], group.hosts[1], natural_less)};
    const Likeness kind = likeness_of(ref, *judgement.inputs);
    (point->value > 0 ? cases[kind][result.run->cluster ? 0 : largest_size(group)] : failures[kind])
        .push_back(pair);
  }
  // A pair that failed has no length, and joins the commonest.
  for (auto& [kind, failed] : failures) {
    auto& lengths = cases[kind];
    if (lengths.empty()) lengths[0] = {};
    const auto count = [](const auto& length) { return length.second.size(); };
    std::vector<MeasuredPair>& most = std::ranges::max_element(lengths, {}, count)->second;
    most.insert(most.end(), failed.begin(), failed.end());
  }
  std::vector<PairSet> sets;
  for (auto& [kind, lengths] : cases) {
    for (auto& [length, pairs] : lengths) sets.push_back(set_of(judgement, std::move(pairs)));
  }
  return sets;
}

std::vector<PairSet> gather_rail_pairs(const Judgement& judgement) {
  if (judgement.inputs->wiring.best().racks.size() < 2) return {};
  using Likeness = std::tuple<CaseKey, std::string>;
  std::map<Likeness, std::vector<MeasuredPair>> cases;
  std::map<std::pair<Likeness, Strings>, double> loaded;
  for (const GroupRef& ref : judgement.group_refs()) {
    const Measurement& measurement = ref.measurement();
    const Group& group = ref.group();
    if (!measurement.test.is(Scope::rdma) || measurement.test->unit != "GB/s" || measurement.diagnostic ||
        measurement.device.empty() || group.hosts.size() != 2 || group.hosts[0] == group.hosts[1] ||
        group.health != Health::sound || !(ref.verdict().value > 0))
      continue;
    const Run& run = *ref.result->run;
    const Likeness kind{{measurement.test, {}, "", measurement.device, measurement.label},
                        run.cluster ? run.source : ""};
    if (measurement.variant == loaded_variant) loaded[{kind, group.hosts}] = ref.verdict().value;
    if (measurement.variant.empty()) {
      cases[kind].push_back(
          {ref, {.value = ref.verdict().value}, std::minmax(group.hosts[0], group.hosts[1], natural_less)});
    }
  }
  std::vector<PairSet> sets;
  for (auto& [kind, pairs] : cases) {
    // Alone, a pair has the uplinks to itself, and shows nothing of them.
    for (MeasuredPair& pair : pairs) {
      if (const auto found = loaded.find({kind, pair.group().hosts}); found != loaded.end())
        pair.point.value = found->second;
    }
    sets.push_back(set_of(judgement, std::move(pairs)));
  }
  return sets;
}

}  // namespace shakedown
