#pragma once

#include "lib/runner/coordinator/case_runner.h"
#include "lib/runner/program.h"

namespace shakedown {

/// Takes the job through all that the results file lacks, with a progress line for each case.
class PlanRunner {
 public:
  PlanRunner(const Program& program, RollCall& roll_call, OpenResults& results, const RunOptions& options);

  /// Counts earlier attempts too, so a resumed run cannot exit better than its file reads.
  ExitCode run();

  [[nodiscard]] bool any_failed() const { return failed_ > 0; }

 private:
  void expect(const std::vector<ScheduledCase>& schedule);
  void run_block(const Block& block);
  void run_case(const ScheduledCase& scheduled);
  void report(const ScheduledCase& scheduled, const std::vector<Trial>& trials, double took_s);
  void finish();

  const Program& program_;
  RollCall& roll_call_;
  OpenResults& results_;
  const Manifest& manifest_;
  /// The earlier attempts, and this one's trials where spare rounds depend on them.
  Ledger history_;
  CaseRunner runner_;
  Stopwatch running_;
  std::size_t steps_ = 0;
  std::size_t steps_done_ = 0;
  double estimate_s_ = 0;
  double estimate_done_s_ = 0;
  std::size_t failed_ = 0;
  std::size_t unfinished_ = 0;
};

}  // namespace shakedown
