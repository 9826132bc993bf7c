#include "analysis/decide/assess.h"

#include "analysis/diagnose/diagnose.h"

namespace shakedown {
namespace {

/// Only all results together show a thin spine, and it puts each miss across it in doubt. So then they are
/// judged a second time, knowing that.
std::pair<Judgement, Diagnosis> judge_and_diagnose(const Inputs& inputs, JudgeOptions options,
                                                   const EarlierRuns& earlier) {
  Judgement judgement = judge(inputs, options, earlier.baselines);
  Diagnosis diagnosis = diagnose(judgement, options, earlier.history);
  if (std::isfinite(options.unstated_ratio) || std::isnan(diagnosis.fabric.unstated_ratio) ||
      !judgement.speed_judged)
    return {std::move(judgement), std::move(diagnosis)};
  options.unstated_ratio = diagnosis.fabric.unstated_ratio;
  return judge_and_diagnose(inputs, options, earlier);
}

}  // namespace

Report assess(const Inputs& inputs, const JudgeOptions& options, const EarlierRuns& earlier) {
  auto [judgement, diagnosis] = judge_and_diagnose(inputs, options, earlier);
  Decision decision = decide(judgement, diagnosis, options);
  return {std::move(judgement), std::move(diagnosis), std::move(decision)};
}

}  // namespace shakedown
