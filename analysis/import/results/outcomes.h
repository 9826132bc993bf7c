#pragma once

#include <fmt/format.h>

#include "analysis/model/run.h"
#include "lib/results/recorded_run.h"

namespace shakedown {

/// What became of one group's run of one case.
struct Outcome {
  std::size_t round = 0;
  std::vector<int> ranks;
  /// The attempt that counts; null if there was none.
  const Trial* trial = nullptr;
  /// Of the run as a whole. Wrong values and noted faults are left to the readings that carry them.
  Health health = Health::sound;
  Message reason;
};

/// One for each group of each round. A skipped case has one, with no ranks. `hosts` can be fewer than all
/// only where each group is one host.
std::vector<Outcome> outcomes_of(const RecordedRun& recorded, std::size_t case_index, HostRange hosts);

/// A group with the round, the hosts, the GPUs, the counters and the health of an outcome.
Group group_of(const Outcome& outcome, const Cluster& cluster);
/// The same for one of its ranks.
Group group_of(const Outcome& outcome, const Cluster& cluster, int rank);

/// What one rank of a trial reported.
class RankReadings {
 public:
  RankReadings(const Trial* trial, const Case& planned, int rank);

  [[nodiscard]] const std::vector<const Sample*>& of(const std::string& series) const;
  /// The last value of a series; unknown if it has none.
  [[nodiscard]] double value(const std::string& series) const {
    return of(series).empty() ? unknown : of(series).back()->value;
  }
  [[nodiscard]] const Notes& notes() const { return *notes_; }
  /// Null if nothing is stored under the key.
  [[nodiscard]] const Json& data(const std::string& key) const;
  /// Passes on a fault or a skip that was noted under `key`.
  void apply_notes(const std::string& key, Group& group) const;

 private:
  const Strings* names_;
  /// In the order of their names.
  std::vector<std::vector<const Sample*>> by_series_;
  const Notes* notes_;
};

Measurement import_collective_case(const Manifest& manifest, const Case& planned,
                                   const std::vector<Outcome>& outcomes);
/// One for each flow.
std::vector<Measurement> import_rdma_case(const Manifest& manifest, const Case& planned,
                                          const std::vector<Outcome>& outcomes);
Measurement import_training_case(const Manifest& manifest, const Case& planned,
                                 const std::vector<Outcome>& outcomes);

/// Adds the figures of a concurrency level, from the rates of the processes that completed.
void describe_level(Group& group, int launched, const std::vector<double>& rates);

/// When a link breaks, each side records the other as lost. This keeps only the records that name the fewest
/// hosts which explain them all, and returns those hosts.
Strings find_lost_hosts(RecordedRun& recorded);

/// Groups wait for rank 0's word before they start, so its loss makes all those of its round miss their
/// deadline. This takes those misses back, once the losses are settled and the trials read.
void excuse_those_left_waiting(RecordedRun& recorded);

}  // namespace shakedown
