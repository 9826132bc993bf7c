#pragma once

#include "bench/training/training.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// What became of one process of a level.
struct ProcessOutcome {
  /// Unknown unless it completed.
  double it_per_s = unknown;
  std::string problem;
  /// Its readings came while all the others were running.
  bool overlapped = true;
};

/// The processes of one concurrency level, started together. Destroying it ends them.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  /// Never waits. Returns the outcomes once the level is over.
  virtual std::optional<std::vector<ProcessOutcome>> poll() = 0;
  /// Whether all are warm and at work.
  [[nodiscard]] virtual bool in_full_swing() const = 0;
};

/// These start one process for each list of `cpus`.
std::unique_ptr<ProcessGroup> start_workloads(const Job& job, const Strings& cpus,
                                              const Environment& environment);
std::unique_ptr<ProcessGroup> start_commands(const TrainCase& settings, const Strings& cpus,
                                             Environment environment);

}  // namespace shakedown
