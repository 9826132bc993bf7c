#pragma once

#include "lib/core/clock.h"
#include "lib/results/rank_writer.h"
#include "lib/runner/worker/worker.h"

namespace shakedown {

/// Follows one job in one worker to its outcome: completion, an error, a crash or the deadline. It leaves a
/// failed worker alive, since killing it would give its peers errors that hide the cause.
class JobRun {
 public:
  /// The timeout counts from the start of `running`.
  JobRun(Worker& worker, const Job& job, double timeout_s, Stopwatch running);

  struct Listener {
    /// Receives the worker's contributions to exchanges.
    std::function<void(const Json&)> share;
    /// Receives the samples that the worker wants written at once. They are then no part of the outcome.
    std::function<void(std::vector<Sample>)> store;
    /// The worker waits for those of all groups.
    std::function<void()> ready;
  };

  /// Never waits. Returns the outcome, with the samples so far, once there is one.
  std::optional<Entry> poll(const Listener& listener);
  /// Brings the deadline forward, leaving this worker a moment to show a failure of its own.
  void cancel();
  void restart_deadline() { running_.restart(); }

 private:
  Entry failure(EventKind kind, const std::string& message);

  Worker* worker_;
  double timeout_s_;
  double deadline_s_;
  Stopwatch running_;
  Stopwatch stalled_;
  std::uint64_t last_progress_ = 0;
  Entry outcome_;
};

/// "failed while STEP: MESSAGE", of an outcome that is not a completion.
std::string describe_failure(const Entry& outcome);

}  // namespace shakedown
