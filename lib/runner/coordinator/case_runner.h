#pragma once

#include "lib/runner/coordinator/open_results.h"
#include "lib/runner/coordinator/schedule.h"

namespace shakedown {

/// Runs one round of one case on all its groups at once, from rank 0.
class CaseRunner {
 public:
  CaseRunner(const Program& program, RollCall& roll_call, OpenResults& results, const RunOptions& options)
      : program_(program),
        roll_call_(roll_call),
        results_(results),
        options_(options),
        manifest_(results.earlier().manifest) {}

  /// One trial per group, once all are on disk. If a supervisor is lost, records it and throws JobAborted.
  std::vector<Trial> run(const ScheduledCase& scheduled);

  /// Follows `run`. Asks NCCL about each hang while the workers are still there, then discards those of every
  /// group that failed: its communicator is beyond use, so the healthy members' workers go too.
  void clean_up(const std::vector<Trial>& trials);

 private:
  struct Seat {
    std::size_t group = 0;
    int position = -1;
  };
  struct GroupState {
    Trial trial;
    std::map<int, Json> shared;
    std::size_t sharers = 0;
  };

  /// The ranks that wait for all groups. They are let go together, so that none sets up while another is
  /// timed, and all groups load the fabric at the same time.
  struct Gathering {
    std::vector<int> waiting;
    /// Those that neither wait nor have replied.
    std::size_t busy = 0;
    Stopwatch since_first;
    bool given_up = false;
  };

  [[nodiscard]] Order common_order() const;
  [[nodiscard]] Request request_for(int rank, const Order& common) const;
  void release_gathering();
  void on_letter(int rank, const Response& letter);
  void tell_group(std::size_t group, const Request& message);
  [[noreturn]] void abort_for_lost(std::vector<int> ranks, const std::string& step, double waited_s);
  [[nodiscard]] const Case& planned() const { return manifest_.plan.cases.at(scheduled_->case_index); }

  const Program& program_;
  RollCall& roll_call_;
  OpenResults& results_;
  const RunOptions& options_;
  const Manifest& manifest_;
  const ScheduledCase* scheduled_ = nullptr;
  std::vector<Seat> seats_;
  std::vector<GroupState> groups_;
  Gathering gathering_;
  std::string last_variant_;
};

}  // namespace shakedown
