#include "analysis/diagnose/diagnose.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// How far a figure must lie from the fleet's before it matters, whatever the scatter; unknown for a test in
/// which nodes may differ.
double least_departure(const std::string& unit, double typical) {
  if (unit == "C") return 10;
  return has(Strings{"GB/s", "TFLOPS", "TOPS"}, unit) ? 0.07 * typical : unknown;
}

void find_outliers(std::map<std::string, Strings>& by_subject, const Result& result) {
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
    if (!((less_is_better(measurement.test) ? value - typical : typical - value) > margin)) continue;
    const std::string subject = join(group.hosts) + (group.endpoints.empty() ? "" : " " + group.endpoints[0]);
    by_subject[subject].push_back(fmt::format("{} is {} where {} is typical", result.subject(),
                                              format_quantity(value, result.unit()), format_figure(typical)));
  }
}

}  // namespace

void diagnose_outliers(Report& report) {
  std::map<std::string, Strings> by_subject;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (!measurement.item.empty() && !measurement.diagnostic && result.run->real_hardware()) {
      find_outliers(by_subject, result);
    }
  }
  for (const auto& [subject, texts] : by_subject) {
    report.findings.push_back({"outlier", subject, join_some(texts, 3)});
  }
}

}  // namespace shakedown
