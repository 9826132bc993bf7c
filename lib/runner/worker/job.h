#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/core/json.h"
#include "lib/core/text.h"
#include "lib/results/records.h"
#include "lib/runner/worker/channel.h"
#include "lib/runner/worker/progress.h"

namespace shakedown {

/// One rank's part in one trial.
struct Job {
  std::string test;
  Json parameters;
  /// What the program adds for this rank alone.
  Json own;
  Strings series;
  /// This rank's place in the group, and the group's size.
  int position = 0;
  int members = 1;
  /// The group's ranks. Sent only to jobs that run in the supervisor, since the list grows with the cluster.
  std::vector<int> ranks;
  std::string gpu_uuid;
  std::string cpus;
  /// The same for the whole group, and new for every trial.
  std::uint64_t seed = 0;
  /// The group's last job: release what its members hold in common.
  bool last_of_group = false;
};

SHAKEDOWN_DECLARE_JSON(Job);

/// A running job's line to its supervisor.
class JobContext {
 public:
  JobContext(Channel& channel, Progress& progress) : channel_(channel), progress_(progress) {}

  /// Names what comes next, worded to follow "hung while". Every member must begin the same steps and
  /// operations, since the counts are compared to find who fell behind.
  void begin_step(std::string_view name) { progress_.begin_step(name); }
  void begin_operation() { progress_.advance(); }

  /// Hands a sample over at once, so that it outlives this worker.
  void emit(const Sample& sample);
  /// Has the samples so far written to the results file now, rather than when the job ends.
  void store() { channel_.send({{"type", "store"}}); }

  /// Collective over the group. Returns the values that are not null, by position.
  std::map<int, Json> share(const Json& value);

 private:
  Channel& channel_;
  Progress& progress_;
};

/// Runs a job and returns details to store with it. Throws on failure, after which the worker is discarded.
using JobHandler = std::function<Json(const Job&, JobContext&)>;

/// The body of a worker: runs jobs until the supervisor closes the channel.
void serve_jobs(Channel& channel, Progress& progress, const JobHandler& handler);

}  // namespace shakedown
