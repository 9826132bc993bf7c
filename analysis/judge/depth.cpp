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

/// What a PASS calls a test of the host that could not be read. One test stands for each source.
const std::map<std::string, Message>& host_topics() {
  static const std::map<std::string, Message> topics{{"dram_bandwidth", tr("DRAM speed")},
                                                     {"dram_uncorrected", tr("DRAM errors")},
                                                     {"pcie_link_faults", tr("PCIe links")},
                                                     {"pcie_fatal_errors", tr("PCIe errors")},
                                                     {"acs_on", tr("ACS")},
                                                     {"governor_saves_power", tr("CPU governor")},
                                                     {"drive_faults", tr("drive health")},
                                                     {"clock_off", tr("clock")},
                                                     {"link_error_rate", tr("optics")},
                                                     {"corruption_vote", tr("agreement with other GPUs")}};
  return topics;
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
    const bool is_the_log = test == "xid_logged" || test == "machine_checks";
    const bool is_the_stress = test == "stress_duration";
    const bool is_a_topic = host_topics().contains(test.name());
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupVerdict& verdict = result.groups[index];
      const Group& group = measurement.groups[index];
      const bool ran = verdict.status != Status::skip;
      if (verdict.floor && verdict.status == Status::pass) add_once(only_floors, test.name());
      if (is_dcgm && ran) has_dcgm = true;
      if (is_a_topic) keep_part(test, group, ran);
      if (is_the_log) keep_best(kernel_log, group.hosts, ran ? 1 : 0);
      if (is_swept && largest_size(group) > 0)
        keep_best(size, group.hosts, static_cast<double>(largest_size(group)));
      if (is_the_stress) keep_stress(group, verdict);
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
  /// By test, and then by host and part.
  std::map<Test, std::map<std::pair<std::string, std::string>, bool>> parts_read;

 private:
  void keep_best(ByHost& figures, const Strings& hosts, double value) const {
    for (const std::string& host : hosts)
      if (!left_out_.contains(host)) figures[host] = std::max(figures[host], value);
  }

  void keep_stress(const Group& group, const GroupVerdict& verdict) {
    if (!(verdict.value > 0)) return;
    keep_best(stress_s, group.hosts, verdict.value);
    // A contract may settle for less than the usual time.
    keep_best(enough_stress, group.hosts, verdict.judged || verdict.value >= full_stress_s ? 1 : 0);
  }

  void keep_part(const Test& test, const Group& group, bool was_read) {
    if (!group.hosts.empty() && !left_out_.contains(group.hosts[0]))
      parts_read[test][{group.hosts[0], join(group.endpoints)}] |= was_read;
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
  Messages unread;
  Strings hosts;
  for (const auto& [host, read] : gauge.kernel_log)
    if (read == 0) hosts.push_back(host);
  if (!hosts.empty()) {
    unread.push_back(hosts.size() == gauge.kernel_log.size()
                         ? tr("kernel log not read")
                         : tr("kernel log not read on {}", short_host_list(hosts)));
  }
  Messages topics;
  for (const auto& [test, parts] : gauge.parts_read) {
    std::set<std::string> lacking;
    for (const auto& [place, read] : parts)
      if (!read) lacking.insert(place.first);
    const bool on_all =
        std::ranges::all_of(parts, [&](const auto& part) { return lacking.contains(part.first.first); });
    const Message& topic = host_topics().at(test.name());
    if (!lacking.empty()) {
      topics.push_back(on_all ? topic
                              : tr("{} on {}", topic, short_host_list({lacking.begin(), lacking.end()})));
    }
  }
  if (!topics.empty()) unread.push_back(tr("not measured: {}", join(topics)));
  return unread;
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
