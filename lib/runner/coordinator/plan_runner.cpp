#include "lib/runner/coordinator/plan_runner.h"

namespace shakedown {

PlanRunner::PlanRunner(const Program& program, RollCall& roll_call, OpenResults& results,
                       const RunOptions& options)
    : program_(program),
      roll_call_(roll_call),
      results_(results),
      manifest_(results.earlier().manifest),
      history_(results.earlier()),
      runner_(program, roll_call, results, options),
      failed_(results.earlier().lost.size()) {
  for (const auto& [key, trial] : results.earlier().trials) {
    failed_ += trial.failed() ? 1U : 0U;
    unfinished_ += trial.noted(&Notes::skipped).empty() ? 0U : 1U;
  }
  for (const Block& block : blocks_of(manifest_.plan)) {
    for (std::size_t round = 0; round < manifest_.plan.tiling_of(block).rounds.size(); ++round) {
      expect(schedule_round(history_, block, round, planned_groups(manifest_, block, round)));
    }
  }
}

void PlanRunner::expect(const std::vector<ScheduledCase>& schedule) {
  steps_ += schedule.size();
  for (const ScheduledCase& scheduled : schedule) {
    estimate_s_ += manifest_.plan.cases[scheduled.case_index].estimate_s;
  }
}

ExitCode PlanRunner::run() {
  if (results_.attempt() > 1) {
    print_line(fmt::format("Resuming: {} to run; {} from earlier attempts kept", counted(steps_, "case"),
                           counted(failed_, "failure")));
  }
  for (const Block& block : blocks_of(manifest_.plan)) run_block(block);
  finish();

  const Plan& plan = manifest_.plan;
  const std::size_t missing =
      unfinished_ + plan.omissions.size() + results_.earlier().damage.size() +
      static_cast<std::size_t>(std::count_if(plan.cases.begin(), plan.cases.end(), [](const Case& planned) {
        return !planned.skip_reason.empty();
      }));
  const std::string outcome = failed_ > 0   ? counted(failed_, "failure")
                              : missing > 0 ? "nothing failed, but not all that was asked for could run"
                                            : "every case ran and was correct";
  print_line(fmt::format("Finished in {}: {}", format_duration(running_.seconds()), outcome));
  return failed_ > 0 ? ExitCode::fail : missing > 0 ? ExitCode::incomplete : ExitCode::pass;
}

void PlanRunner::run_block(const Block& block) {
  const Tiling& tiling = manifest_.plan.tiling_of(block);
  for (std::size_t round = 0; round < tiling.rounds.size() + tiling.spare_rounds; ++round) {
    const bool spare = round >= tiling.rounds.size();
    const auto groups =
        spare ? program_.spare_round(history_, block, round) : planned_groups(manifest_, block, round);
    if (groups.empty()) return;
    const std::vector<ScheduledCase> schedule = schedule_round(history_, block, round, groups);
    if (spare) expect(schedule);
    for (const ScheduledCase& scheduled : schedule) run_case(scheduled);
  }
}

void PlanRunner::run_case(const ScheduledCase& scheduled) {
  const Stopwatch took;
  const std::vector<Trial> trials = runner_.run(scheduled);
  report(scheduled, trials, took.seconds());
  const bool stuck =
      std::any_of(trials.begin(), trials.end(), [](const Trial& trial) { return !trial.mishaps.empty(); });
  if (stuck && manifest_.plan.runs_in_supervisor()) {
    throw JobAborted(ExitCode::fail, "an MPI collective cannot be cancelled, so the job ends here");
  }
  runner_.clean_up(trials);
  if (manifest_.plan.tilings[manifest_.plan.cases[scheduled.case_index].tiling].spare_rounds == 0) return;
  for (std::size_t group = 0; group < trials.size(); ++group) {
    history_
        .trials[{scheduled.case_index, scheduled.round, scheduled.groups[group].index, results_.attempt()}] =
        trials[group];
  }
}

void PlanRunner::report(const ScheduledCase& scheduled, const std::vector<Trial>& trials, double took_s) {
  const Case& planned = manifest_.plan.cases[scheduled.case_index];
  std::vector<const Trial*> whole;
  Strings failures;
  Strings skipped;
  for (const Trial& trial : trials) {
    for (const std::string& reason : trial.noted(&Notes::skipped)) add_once(skipped, reason);
    if (trial.failed()) {
      failures.push_back(explain_failure(trial, manifest_.cluster));
    } else if (trial.whole(planned)) {
      whole.push_back(&trial);
    } else {
      ++unfinished_;
    }
  }
  failed_ += failures.size();
  unfinished_ += skipped.size();
  ++steps_done_;
  estimate_done_s_ += planned.estimate_s;
  // The pace so far corrects the estimate, gently at first.
  const double prior_s = 0.05 * estimate_s_ + 1e-3;
  const double left_s =
      (estimate_s_ - estimate_done_s_) * (running_.seconds() + prior_s) / (estimate_done_s_ + prior_s);

  const bool rounds = manifest_.plan.tilings[planned.tiling].rounds.size() != 1;
  const std::string name = planned.name() + (rounds ? fmt::format(" round {}", scheduled.round + 1) : "");
  const std::string status = !failures.empty()                                  ? "FAILED"
                             : whole.size() < trials.size() || !skipped.empty() ? "PARTIAL"
                                                                                : "ok";
  const std::string left = steps_done_ < steps_ ? fmt::format(", {} left", format_duration(left_s)) : "";
  print_line(fmt::format("[{:>{}}/{}] {:<26} {:<6} {:<30} {}{}", steps_done_, std::to_string(steps_).size(),
                         steps_, name, status,
                         failures.empty() && !whole.empty() ? program_.summarize(planned, whole) : "",
                         format_duration(took_s), left));
  if (!skipped.empty()) print_line("    Not measured: " + join_some(skipped, 3));
  constexpr std::size_t max_shown = 8;
  for (std::size_t i = 0; i < std::min(failures.size(), max_shown); ++i) print_line("    " + failures[i]);
  if (failures.size() > max_shown) {
    print_line(fmt::format("    and {} more groups", failures.size() - max_shown));
  }
}

void PlanRunner::finish() {
  roll_call_.ask_all("stopping the workers", "finish", [](int) { return Json(); });
  Event ended;
  ended.kind = EventKind::run_ended;
  ended.trial.attempt = results_.attempt();
  ended.unix_time = unix_time();
  roll_call_.own_supervisor().record({ended, {}, {}});
}

}  // namespace shakedown
