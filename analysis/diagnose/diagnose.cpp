#include "analysis/diagnose/diagnose.h"

#include "analysis/judge/comparison.h"

namespace shakedown {

void diagnose(Report& report, const JudgeOptions& options, const Inputs* baseline) {
  diagnose_network(report, options);
  diagnose_pairs(report);
  diagnose_rails(report);
  diagnose_training(report);
  diagnose_outliers(report);
  diagnose_limits(report);
  const auto urgency = [](const Finding& finding) {
    return finding.kind == "transport_downgrade"  ? 0
           : finding.kind == "target_unreachable" ? 1
           : finding.kind.starts_with("suspect")  ? 2
                                                  : 3;
  };
  std::stable_sort(report.findings.begin(), report.findings.end(),
                   [&](const Finding& a, const Finding& b) { return urgency(a) < urgency(b); });
  for (const Run& run : report.inputs->runs) {
    for (const Finding& finding : run.findings) report.add_finding(finding);
  }
  if (baseline != nullptr) {
    compare_with_baseline(report, judge_cases(*baseline, report.profile, options.rails));
  }
  diagnose_environment(report, baseline);
  explain_failures(report);
}

}  // namespace shakedown
