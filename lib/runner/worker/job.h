#pragma once

#include <functional>
#include <map>

#include "lib/core/text.h"
#include "lib/results/records.h"
#include "lib/runner/worker/channel.h"

namespace shakedown {

/// One rank's part in one trial.
struct Job {
  /// A helper is a process that a trial's worker has started for itself.
  enum class Purpose { trial, helper, probe, probe_with_gpus };

  Purpose purpose = Purpose::trial;
  std::string test;
  /// The check that it serves, if any.
  std::string item;
  Json parameters;
  /// A struct of the program's own, for this rank alone.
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
  /// Other groups work at the same time, or other ranks are stopping their workers.
  bool has_company = false;
  /// They are meant to load the same links at the same time, and so must keep in step.
  bool side_by_side = false;
  /// How long it has before its worker is killed.
  double timeout_s = 0;
  /// The bandwidth that the profile is likely to ask of the case; 0 for none.
  double limit = 0;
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
  void store() { channel_.send(Packet::Type::store); }

  /// Collective over the group. Returns the values that are not null, by position.
  std::map<int, Json> share(const Json& value);
  /// Returns once every rank of the case has come here or has ended its job, or when one is too long about
  /// it.
  void await_all_groups();

 private:
  Channel& channel_;
  Progress& progress_;
};

/// Runs a job and returns details to store with it. Throws on failure, after which the worker is discarded.
using JobHandler = std::function<Json(const Job&, JobContext&)>;

/// The body of a worker: runs jobs until the supervisor closes the channel.
void serve_jobs(Channel& channel, Progress& progress, const JobHandler& handler);

/// How a job whose case takes readings reports them.
class Recorder {
 public:
  /// The longest text that is kept for one key.
  static constexpr std::size_t max_text_bytes = 400;

  Recorder(const Job& job, JobContext& context) : job_(job), context_(context) {}

  /// `series` must be one of the case's. `sample` carries whatever else is known, such as the device.
  void put(std::string_view series, double value, Sample sample = {});
  /// A reading of how many values were wrong. Any fails the case.
  void put_wrong(std::string_view series, std::uint64_t wrong, Sample sample = {});
  /// A reading of how many things are amiss, with what they are.
  void put_count(const std::string& series, const Strings& amiss);
  void describe(const std::string& key, const std::string& text) { keep(notes_.about, key, text); }
  void skip(const std::string& key, const std::string& reason) { keep(notes_.skipped, key, reason); }
  void fault(const std::string& key, const std::string& message) { keep(notes_.faults, key, message); }
  Json& data() { return notes_.data; }

  /// What the job's handler returns.
  [[nodiscard]] Json details() const { return {{"readings", count_}, {"notes", notes_}}; }

 private:
  static void keep(Notes::Texts& texts, const std::string& key, const std::string& text) {
    texts.try_emplace(key, text.substr(0, max_text_bytes));
  }

  const Job& job_;
  JobContext& context_;
  std::uint32_t count_ = 0;
  Notes notes_;
};

}  // namespace shakedown
