#include "lib/core/terminal.h"
#include "lib/runner/coordinator/case_runner.h"
#include "lib/runner/coordinator/coordinator.h"
#include "lib/runner/coordinator/early_warning.h"
#include "lib/runner/coordinator/pace.h"

namespace shakedown {

namespace {

/// Prints a progress line for each case.
class PlanRunner {
 public:
  PlanRunner(const Program& program, RollCall& roll_call, OpenResults& results, const RunOptions& options)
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

  /// Counts earlier attempts too, so a resumed run cannot exit better than its file reads.
  ExitCode run() {
    if (results_.attempt() > 1) {
      print_line(fmt::format("Resuming: {} to run; {} from earlier attempts kept", counted(steps_, "case"),
                             counted(failed_, "failure")));
    }
    for (const Block& block : blocks_of(manifest_.plan)) run_block(block);
    finish();

    const Plan& plan = manifest_.plan;
    const std::size_t missing =
        unfinished_ + plan.omissions.size() + results_.earlier().damage.size() +
        static_cast<std::size_t>(std::ranges::count_if(
            plan.cases, [](const Case& planned) { return !planned.skip_reason.empty(); }));
    const std::string outcome = failed_ > 0   ? counted(failed_, "failure")
                                : missing > 0 ? "nothing failed, but not all that was asked for could run"
                                              : "every case ran and was correct";
    print_line(fmt::format("Finished in {}: {}", format_duration(running_.seconds()), outcome));
    return failed_ > 0 ? ExitCode::fail : missing > 0 ? ExitCode::incomplete : ExitCode::pass;
  }

  [[nodiscard]] bool any_failed() const { return failed_ > 0; }

 private:
  void expect(const std::vector<ScheduledCase>& schedule) {
    steps_ += schedule.size();
    for (const ScheduledCase& scheduled : schedule) pace_.expect(scheduled.case_index);
  }

  void run_block(const Block& block) {
    for_each_round(history_, block, program_.spare_round,
                   [&](const std::vector<ScheduledCase>& schedule, bool spare) {
                     if (spare) expect(schedule);
                     for (const ScheduledCase& scheduled : schedule) run_case(scheduled);
                   });
  }

  void run_case(ScheduledCase scheduled) {
    const Case& planned = manifest_.plan.cases[scheduled.case_index];
    scheduled.limit = early_warning_.least_bandwidth(planned);
    const Stopwatch took;
    const std::vector<Trial> trials = runner_.run(scheduled);
    report(scheduled, trials, took.seconds());
    const bool stuck = std::ranges::any_of(trials, [](const Trial& trial) { return !trial.mishaps.empty(); });
    if (stuck && manifest_.plan.runs_in_supervisor()) {
      throw JobAborted(ExitCode::fail, "an MPI collective cannot be cancelled, so the job ends here");
    }
    runner_.clean_up(trials);
    const auto has_spare_rounds = [](const Tiling& tiling) { return tiling.spare_rounds > 0; };
    if (planned.retests == 0 && std::ranges::none_of(manifest_.plan.tilings, has_spare_rounds)) return;
    for (std::size_t group = 0; group < trials.size(); ++group) {
      history_.trials[{scheduled.case_index, scheduled.round, scheduled.groups[group].index,
                       results_.attempt()}] = trials[group];
    }
  }

  void report(const ScheduledCase& scheduled, const std::vector<Trial>& trials, double took_s) {
    const Case& planned = manifest_.plan.cases[scheduled.case_index];
    std::vector<const Trial*> whole;
    Strings failures;
    Strings skipped;
    for (const Trial& trial : trials) {
      for (const std::string& reason : trial.noted(&Notes::skipped)) add_once(skipped, reason);
      if (trial.failed()) {
        failures.push_back(explain_failure(trial, manifest_.cluster).english());
      } else if (trial.whole(planned)) {
        whole.push_back(&trial);
      } else {
        ++unfinished_;
      }
    }
    failed_ += failures.size();
    unfinished_ += skipped.size();
    ++steps_done_;
    pace_.learn(scheduled.case_index, took_s);

    const bool rounds = manifest_.plan.tilings[planned.tiling].rounds.size() != 1;
    const std::string name = planned.name() + (rounds ? fmt::format(" round {}", scheduled.round + 1) : "");
    const Headline headline =
        failures.empty() && !whole.empty() ? program_.summarize(planned, whole) : Headline{};
    const std::string warning = early_warning_.of(planned, headline);
    const bool partial = whole.size() < trials.size() || !skipped.empty();
    const char* status = !failures.empty()  ? "FAILED"
                         : headline.amiss   ? "AMISS"
                         : !warning.empty() ? "MISS"
                         : partial          ? "PARTIAL"
                                            : "ok";
    print_progress(fmt::format("{:<26} {:<6} {}", name, status, headline.text));
    if (!warning.empty()) print_line("    " + warning);
    if (!skipped.empty()) print_line("    Not measured: " + join_some(skipped, 3).english());
    constexpr std::size_t max_shown = 8;
    for (std::size_t i = 0; i < std::min(failures.size(), max_shown); ++i) print_line("    " + failures[i]);
    if (failures.size() > max_shown) {
      print_line(fmt::format("    and {} more groups", failures.size() - max_shown));
    }
  }

  /// mpirun gives a rank a terminal of its own whatever its output is, so a line cannot be drawn over again.
  void print_progress(const std::string& outcome) const {
    const double left_s = steps_done_ < steps_ ? pace_.left_s() : 0;
    const std::string bar = progress_bar(1 - left_s / (running_.seconds() + left_s)) +
                            (steps_done_ < steps_ ? fmt::format(" {} left", format_duration(left_s)) : "");
    constexpr std::size_t bar_width = 26;
    const std::size_t room = Terminal{}.columns - bar_width - 1;
    const std::string line =
        fmt::format("[{:>{}}/{}] {}", steps_done_, std::to_string(steps_).size(), steps_, outcome);
    const Strings lines = wrap(line, room, room - 4);
    print_line(fmt::format("{:<{}} {}", lines[0], room, bar));
    for (const std::string& more : std::span(lines).subspan(1)) print_line("    " + more);
  }

  void finish() {
    auto used = Json(roll_call_.ask_all(stored_text("stopping the workers"), Request::Type::finish, [](int) {
                  return Json();
                })).get<std::vector<Extent>>();
    const Event ended{
        .kind = EventKind::run_ended, .trial = {.attempt = results_.attempt()}, .unix_time = unix_time()};
    roll_call_.own_supervisor().record({ended, {}, {}});
    used[0] = roll_call_.own_supervisor().used();
    roll_call_.own_supervisor().use_files([&] { results_.pack(used); });
  }

  const Program& program_;
  RollCall& roll_call_;
  OpenResults& results_;
  const Manifest& manifest_;
  /// The earlier attempts, and this one's trials where spare rounds depend on them.
  RecordedRun history_;
  CaseRunner runner_;
  Stopwatch running_;
  std::size_t steps_ = 0;
  std::size_t steps_done_ = 0;
  Pace pace_{manifest_.plan};
  EarlyWarning early_warning_{manifest_};
  std::size_t failed_ = 0;
  std::size_t unfinished_ = 0;
};

}  // namespace

ExitCode run_plan(const Program& program, const RunOptions& options, RollCall& roll_call,
                  OpenResults& results) {
  PlanRunner runner(program, roll_call, results, options);
  try {
    results.attach(roll_call, options.evidence);
    const ExitCode code = runner.run();
    print_next_command(options.output);
    return code;
  } catch (const std::exception& error) {
    const auto* aborted = dynamic_cast<const JobAborted*>(&error);
    const bool failed = runner.any_failed() || (aborted != nullptr && aborted->code() == ExitCode::fail);
    print_line(
        "The job ends early. Finished cases are kept, and the same command with --resume runs the rest");
    print_next_command(options.output);
    throw JobAborted(failed ? ExitCode::fail : ExitCode::incomplete, error.what());
  }
}

}  // namespace shakedown
