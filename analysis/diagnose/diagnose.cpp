#include "analysis/diagnose/diagnose.h"

namespace shakedown {

void diagnose(Report& report, const JudgeOptions& options) {
  diagnose_errors(report);
  diagnose_network(report, options);
  audit_cabling(report);
  diagnose_pairs(report);
  diagnose_rails(report);
  diagnose_training(report);
  diagnose_outliers(report);
  diagnose_limits(report);
  for (const Run& run : report.inputs->runs) {
    for (const Finding& finding : run.findings) report.add_finding(finding);
  }
  diagnose_environment(report);
}

void sort_findings(Report& report) {
  const auto urgency = [](const Finding& finding) {
    return finding.is_suspect() ? FindingKind::suspect_host
                                : std::min(finding.kind, FindingKind::environment_differs);
  };
  std::ranges::stable_sort(report.findings, {}, urgency);
}

}  // namespace shakedown
