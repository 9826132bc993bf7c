// How deep a test went, which a PASS says in its first line. Each host counts by its deepest result, and the
// report by its shallowest host.

#include "analysis/judge/judge.h"
#include "analysis/judge/statistic.h"
#include "lib/core/host_list.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

constexpr double full_stress_s = 1800;
constexpr double full_size = 8 * gib;

bool ran_a_quick_sweep(const Run& run) {
  const Strings words = split(run.command, " =");
  const auto flag = std::find(words.rbegin(), words.rend(), "--config");
  return flag != words.rend() && flag != words.rbegin() && has(Strings{"quick", "gate"}, *std::prev(flag));
}

class DepthGauge {
 public:
  explicit DepthGauge(const JudgeOptions& options)
      : left_out_(options.without.begin(), options.without.end()) {}

  void add(const Result& result) {
    const Measurement& measurement = *result.measurement;
    const Test& test = measurement.test;
    const Area area = result.area();
    areas.insert(area);
    if (area == Area::readings) return;
    const bool is_swept =
        area == Area::collectives && test.is(Scope::collective) && result.run->real_hardware();
    const bool is_dcgm = test == "dcgm";
    const bool is_the_log = test == "xid_logged";
    const bool is_the_stress = test == "stress_duration";
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupVerdict& verdict = result.groups[index];
      const Group& group = measurement.groups[index];
      const bool ran = verdict.status != Status::skip;
      if (verdict.floor && verdict.status == Status::pass) add_once(only_floors, test.name());
      if (is_dcgm && ran) has_dcgm = true;
      if (is_the_log) keep_best(kernel_log, group.hosts, ran ? 1 : 0);
      if (is_swept && largest_size(group) > 0)
        keep_best(size, group.hosts, static_cast<double>(largest_size(group)));
      if (!is_the_stress || !(verdict.value > 0)) continue;
      keep_best(stress_s, group.hosts, verdict.value);
      // A contract may settle for less than the usual time.
      keep_best(enough_stress, group.hosts, verdict.judged || verdict.value >= full_stress_s ? 1 : 0);
    }
  }

  void add(const Run& run) {
    if (!run.cluster) return;
    Strings hosts;
    for (const Host& host : run.cluster->hosts) hosts.push_back(host.name);
    keep_best(whole_sweeps[run.program()], hosts, ran_a_quick_sweep(run) ? 0 : 1);
  }

  using ByHost = std::map<std::string, double>;

  std::set<Area> areas;
  Strings only_floors;
  bool has_dcgm = false;
  ByHost stress_s;
  ByHost size;
  // These are 1 or 0.
  ByHost enough_stress;
  ByHost kernel_log;
  std::map<std::string, ByHost> whole_sweeps;

 private:
  void keep_best(ByHost& figures, const Strings& hosts, double value) const {
    for (const std::string& host : hosts)
      if (!left_out_.contains(host)) figures[host] = std::max(figures[host], value);
  }

  std::set<std::string> left_out_;
};

/// Unknown for none.
double least_of(const DepthGauge::ByHost& figures) {
  double least = unknown;
  for (const auto& [host, value] : figures) least = std::fmin(least, value);
  return least;
}

Messages unread_by(const DepthGauge& gauge) {
  Strings hosts;
  for (const auto& [host, read] : gauge.kernel_log)
    if (read == 0) hosts.push_back(host);
  if (hosts.empty()) return {};
  return {hosts.size() == gauge.kernel_log.size() ? tr("kernel log not read")
                                                  : tr("kernel log not read on {}", short_host_list(hosts))};
}

}  // namespace

Message list_of(const std::set<Area>& areas) {
  Messages names;
  for (const Area& area : areas) names.push_back(area.name());
  return names.size() == 1 ? names[0]
                           : tr("{} and {}", join({names.begin(), names.end() - 1}, tr(", ")), names.back());
}

Depth depth_of(const Judgement& judgement, const JudgeOptions& options) {
  DepthGauge gauge(options);
  for (const Result& result : judgement.results) gauge.add(result);
  for (const Run& run : judgement.inputs->runs) gauge.add(run);
  const auto tested = [&](Area::Kind area) { return gauge.areas.contains(area); };
  const bool whole = options.complete || (tested(Area::nodes) && tested(Area::collectives) &&
                                          (tested(Area::rdma) || judgement.inputs->measured.size() == 1));
  const bool quick =
      least_of(gauge.enough_stress) == 0 ||
      std::ranges::any_of(gauge.whole_sweeps, [](const auto& entry) { return least_of(entry.second) == 0; });
  Depth depth{.kind = quick   ? Depth::Kind::quick
                      : whole ? Depth::Kind::full
                              : Depth::Kind::partial,
              .areas = whole || gauge.areas.empty() ? "" : list_of(gauge.areas),
              .only_floors = gauge.only_floors,
              .unread = unread_by(gauge)};
  if (const double seconds = least_of(gauge.stress_s); seconds < full_stress_s) {
    depth.shortcuts.push_back(tr("{} of stress", format_duration(seconds)));
  } else if (tested(Area::nodes) && std::isnan(seconds)) {
    depth.shortcuts.push_back(tr("no stress"));
  }
  if (tested(Area::nodes) && !gauge.has_dcgm) depth.shortcuts.push_back(tr("no DCGM"));
  // Sizes are rounded down to divide among the ranks.
  if (const double bytes = least_of(gauge.size); bytes < 0.9 * full_size)
    depth.shortcuts.push_back(tr("collectives up to {}", format_size(static_cast<std::uint64_t>(bytes))));
  return depth;
}

}  // namespace shakedown
