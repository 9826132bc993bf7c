// Hosts of one model should be built alike, so the odd one stands out with no profile.

#include "analysis/diagnose/diagnose.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// A host may have been read in several runs, of which the latest comes last.
using ReadingsByHost = std::map<std::string, std::vector<GroupRef>>;

std::map<std::string, ReadingsByHost> readings_by_kind(const Judgement& judgement, const Test& test) {
  std::map<std::string, ReadingsByHost> kinds;
  for (const Result& result : judgement.results) {
    if (result.measurement->test != test || !result.run->real_hardware()) continue;
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const Group& group = result.measurement->groups[index];
      if (group.health == Health::sound && group.hosts.size() == 1)
        kinds[group.figures.text("kind")][group.hosts[0]].push_back({&result, index});
    }
  }
  return kinds;
}

/// Hosts with the same modules differ by a little, for what their firmware and their kernels reserve.
bool is_about(double value, double other) { return std::abs(value - other) <= 0.01 * other; }

void compare_amounts(const ReadingsByHost& hosts, Findings& found) {
  // Two orders of one model differ by more than this, and one module or one drive mostly makes less.
  constexpr double another_order = 0.2;
  std::vector<double> values;
  for (const auto& [host, readings] : hosts) values.push_back(readings.back().verdict().value);
  std::ranges::sort(values);
  const auto hosts_with = [&](double amount) {
    return std::ranges::upper_bound(values, 1.01 * amount) - std::ranges::lower_bound(values, 0.99 * amount);
  };
  const double usual = values[values.size() / 2];
  const auto usual_hosts = static_cast<std::size_t>(hosts_with(usual));
  for (const auto& [host, readings] : hosts) {
    for (const GroupRef& ref : readings) {
      const double value = ref.verdict().value;
      if (value >= usual || is_about(value, usual) || ref.verdict().judged) continue;
      const Test& test = ref.measurement().test;
      const Message others = tr_n(usual_hosts, "{} other host of its model", "{} other hosts of its model");
      Finding finding{
          .kind = FindingKind::environment_differs,
          .subject = host,
          .message = test == "host_memory"
                         ? tr("its memory is {:.0f} GiB, and {:.0f} GiB on {}", value, usual, others)
                         : tr("its count of NVMe drives is {:.0f}, and {:.0f} on {}", value, usual, others)};
      const bool is_a_little_less = value > (1 - another_order) * usual;
      // With one host to compare, or several that agree on a far smaller amount, it may be as ordered.
      if (usual_hosts > 1 && (is_a_little_less || hosts_with(value) <= 1)) {
        finding.kind = FindingKind::missing_part;
        finding.where = Location::of_host(host);
        finding.fails = is_a_little_less;
        finding.add({ref, usual}, true);
      }
      found.add(finding);
    }
  }
}

void compare_trait(const ReadingsByHost& hosts, const char* trait, const Message& name, Findings& found) {
  std::map<std::string, Strings> by_value;
  for (const auto& [host, readings] : hosts) {
    if (const std::string value = readings.back().group().figures.text(trait); !value.empty())
      by_value[value].push_back(host);
  }
  const auto usual =
      std::ranges::max_element(by_value, {}, [](const auto& entry) { return entry.second.size(); });
  for (const auto& [value, some] : by_value) {
    if (value == usual->first) continue;
    found.add({FindingKind::environment_differs, host_list(some),
               tr("{} is {}, and {} on {}", name, value, usual->first,
                  tr_n(usual->second.size(), "{} other host of its model", "{} other hosts of its model"))});
  }
}

}  // namespace

void compare_like_hosts(const Judgement& judgement, Findings& found) {
  for (const auto& [kind, hosts] : readings_by_kind(judgement, "drive_count")) compare_amounts(hosts, found);
  for (const auto& [kind, hosts] : readings_by_kind(judgement, "host_memory")) {
    compare_amounts(hosts, found);
    compare_trait(hosts, "bios", tr("the BIOS"), found);
    compare_trait(hosts, "bmc", tr("the BMC's firmware"), found);
    compare_trait(hosts, "microcode", tr("the CPUs' microcode"), found);
    compare_trait(hosts, "gpu_numa_nodes", tr("the list of the GPUs' NUMA nodes"), found);
  }
}

}  // namespace shakedown
