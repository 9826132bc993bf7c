#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/statistic.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Below this share of the fleet's, a speed is a fault and not the spread between cards.
constexpr double far_behind = 0.8;

/// How far from the fleet's a figure must lie to matter, whatever the scatter; unknown if nodes may differ.
double least_departure(const std::string& unit, double typical) {
  if (unit == "C") return 10;
  return has(Strings{"GB/s", "TFLOPS", "TOPS"}, unit) ? 0.07 * typical : unknown;
}

struct Outlier {
  Messages texts;
  std::optional<Strings> blocks_pass;
};

void find_outliers(std::map<std::string, Outlier>& by_subject, const Result& result) {
  const Measurement& measurement = *result.measurement;
  std::vector<double> values;
  for (const GroupVerdict& verdict : result.groups) {
    if (std::isfinite(verdict.value)) values.push_back(verdict.value);
  }
  if (values.size() < 3) return;
  const double typical = median(values);
  const double least = least_departure(result.unit(), typical);
  const double margin = std::max(least, 4 * robust_deviation(values));
  for (std::size_t index = 0; index < result.groups.size() && std::isfinite(least); ++index) {
    const Group& group = measurement.groups[index];
    const double value = result.groups[index].value;
    if (!((measurement.test.less_is_better() ? value - typical : typical - value) > margin)) continue;
    const std::string subject = join(group.hosts) + (group.endpoints.empty() ? "" : " " + group.endpoints[0]);
    if (result.groups[index].status == Status::evidence && result.unit() != "C" &&
        value < far_behind * typical) {
      by_subject[subject].blocks_pass = group.hosts;
    }
    add_once(by_subject[subject].texts, tr("{} is {} where {} is typical", result.subject(),
                                           format_quantity(value, result.unit()), format_figure(typical)));
  }
}

/// A collective within one node has no partner to share the blame.
void find_slow_nodes(Report& report) {
  using Likeness = std::tuple<CaseKey, std::string, std::string, std::uint64_t, Message>;
  std::map<Likeness, std::vector<GroupRef>> alike;
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if (!measurement.test.is(Scope::collective) || measurement.shape.nodes != 1 ||
        measurement.shape.ranks() < 2 || !measurement.item.empty() || !ref.result->run->real_hardware()) {
      continue;
    }
    const Group& group = ref.group();
    if (group.hosts.size() != 1 || group.health != Health::sound || !(ref.verdict().value > 0)) continue;
    alike[{measurement.key(), ref.result->run->gpu_name, measurement.data_type, largest_size(group),
           ref.result->conditions.nvls_off}]
        .emplace_back(ref);
  }
  for (const auto& [key, groups] : alike) {
    std::vector<double> values;
    for (const GroupRef& ref : groups) values.push_back(ref.verdict().value);
    const double typical = median(values);
    const double cut = std::min(far_behind * typical, typical - 4 * robust_deviation(values));
    for (const GroupRef& ref : groups) {
      const GroupVerdict& verdict = ref.verdict();
      if (values.size() < 3 || verdict.value >= cut) continue;
      const std::string& host = ref.group().hosts[0];
      const Message evidence = tr("in {} it reached {} GB/s where {} is typical", ref.result->subject(),
                                  format_figure(verdict.value), format_figure(typical));
      report.add_suspect(suspicion(FindingKind::suspect_host, host, evidence, Confidence::high, {{host}},
                                   verdict.status == Status::evidence));
    }
  }
}

}  // namespace

void diagnose_outliers(Report& report) {
  find_slow_nodes(report);
  std::map<std::string, Outlier> by_subject;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (!measurement.item.empty() && !measurement.diagnostic && result.run->real_hardware()) {
      find_outliers(by_subject, result);
    }
  }
  for (const auto& [subject, outlier] : by_subject) {
    report.add_finding({.kind = FindingKind::outlier,
                        .subject = subject,
                        .message = join_some(outlier.texts, 3),
                        .blocks_pass = outlier.blocks_pass});
  }
}

}  // namespace shakedown
