#include "analysis/diagnose/diagnose.h"

namespace shakedown {

Diagnosis diagnose(const Judgement& judgement, const JudgeOptions& options,
                   const std::vector<Inputs>& history) {
  Findings found;
  diagnose_errors(judgement, options, found);
  diagnose_hangs(judgement, found);
  diagnose_network(judgement, options, found);
  audit_cabling(judgement, found);
  diagnose_pairs(judgement, found);
  diagnose_rails(judgement, found);
  diagnose_training(judgement, found);
  diagnose_outliers(judgement, found);
  compare_like_hosts(judgement, found);
  diagnose_warnings(judgement, found);
  diagnose_limits(judgement, found);
  for (const Run& run : judgement.inputs->runs)
    for (const Finding& finding : run.findings) found.add(finding);
  diagnose_environment(judgement, found);
  diagnose_changes(judgement, found);
  for (const Finding& finding : judgement.inputs->intermittent) found.add(finding);
  for (const Result& result : judgement.results) {
    if (const Message& lack = result.measurement->uncleared; !lack.empty()) {
      found.add({FindingKind::not_compared, result.subject(),
                 tr("the earlier result still counts, since the retest {}", lack)});
    }
  }
  std::vector<Trend> trends = diagnose_drift(judgement, history, found);

  std::vector<SmallestLoss> smallest_losses = found.visible.smallest(judgement);
  Diagnosis diagnosis = find_faults(judgement, std::move(found));
  diagnosis.trends = std::move(trends);
  diagnosis.smallest_losses = std::move(smallest_losses);
  explain_failures(judgement, diagnosis);
  return diagnosis;
}

}  // namespace shakedown
