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

struct Outlier {
  Strings texts;
  std::optional<Strings> withholds;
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
    if (!((less_is_better(measurement.test) ? value - typical : typical - value) > margin)) continue;
    const std::string subject = join(group.hosts) + (group.endpoints.empty() ? "" : " " + group.endpoints[0]);
    // With no limit to meet, a speed this far behind the fleet's is a fault and not the spread between cards.
    if (result.groups[index].status == Status::evidence && result.unit() != "C" && value < 0.8 * typical) {
      by_subject[subject].withholds = group.hosts;
    }
    by_subject[subject].texts.push_back(fmt::format("{} is {} where {} is typical", result.subject(),
                                                    format_quantity(value, result.unit()),
                                                    format_figure(typical)));
  }
}

}  // namespace

void diagnose_outliers(Report& report) {
  std::map<std::string, Outlier> by_subject;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (!measurement.item.empty() && !measurement.diagnostic && result.run->real_hardware()) {
      find_outliers(by_subject, result);
    }
  }
  for (const auto& [subject, outlier] : by_subject) {
    report.add_finding({.kind = "outlier",
                        .subject = subject,
                        .message = join_some(outlier.texts, 3),
                        .withholds = outlier.withholds});
  }
}

}  // namespace shakedown
