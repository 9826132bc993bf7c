#pragma once

#include "lib/results/lock.h"
#include "lib/runner/coordinator/roll_call.h"
#include "lib/runner/run_options.h"

namespace shakedown {

/// Rank 0's hold on the results file: creating or resuming it, attaching the ranks, and the relay.
class OpenResults {
 public:
  /// Throws Error, leaving any earlier file as it was, if the file cannot be created or resumed.
  OpenResults(const RunOptions& options, const Manifest& manifest);

  /// Lets every rank find out whether it sees the file.
  void attach(RollCall& roll_call, bool evidence);

  /// Writes for a rank that cannot. `sync_relayed` makes all such writes durable.
  void relay(int rank, const Entry& entry) { relayed_.at(rank).append(entry); }
  void sync_relayed();
  /// Once no rank will write again. `used` is what each says that it has written itself.
  void pack(std::vector<Extent> used);

  /// What earlier attempts recorded; nothing but the manifest for a new file.
  [[nodiscard]] const RecordedRun& earlier() const { return earlier_; }
  [[nodiscard]] std::uint32_t attempt() const { return earlier_.last_attempt + 1; }
  [[nodiscard]] std::uint64_t token() const { return token_; }

 private:
  Path path_;
  ResultsLock lock_;
  RecordedRun earlier_;
  std::optional<File> file_;
  std::uint64_t token_;
  std::map<int, RankWriter> relayed_;
};

/// Reads the file to resume. Throws unless it was made for the same plan, settings, hosts and GPUs.
RecordedRun read_for_resume(const Path& path, const Manifest& now);

}  // namespace shakedown
