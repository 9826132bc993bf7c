#pragma once

#include <functional>

#include "lib/cluster/probe/counters.h"
#include "lib/runner/messenger.h"
#include "lib/runner/program.h"
#include "lib/runner/protocol.h"
#include "lib/runner/supervisor/job_run.h"
#include "lib/runner/supervisor/watchdog.h"
#include "lib/runner/supervisor/worker_evidence.h"

namespace shakedown {

/// What every rank does: carry out the coordinator's requests, keep one worker, and record its results.
class Supervisor {
 public:
  Supervisor(Messenger& messenger, const Program& program, Watchdog& watchdog, double first_patience_s);

  /// The main loop of every rank but 0. Returns the job's exit code.
  ExitCode serve();

  /// Does what is ready and says whether there was anything. The coordinator calls these two on rank 0.
  bool poll();
  void pause(double quiet_s);

  /// Writes an entry of this rank's, or sends it to rank 0 if the file is not visible from here.
  void record(Entry entry);
  /// Does `work` that needs the shared file system. While that blocks, as in a server's failover, no deadline
  /// of any rank runs. It must not start a process, which would end with the thread that it is done on.
  void use_files(const std::function<void()>& work);
  /// For rank 0: tells every rank that the deadlines begin again, since `host` waits for the file system.
  void announce_pause(const std::string& host, double waited_s);
  /// Nothing if it does not write to the file itself.
  [[nodiscard]] Extent used() const { return writer_ ? writer_->used() : Extent{}; }

 private:
  void handle(const Request& request, std::span<const std::uint8_t> enclosure);
  void attach(const Attachment& attachment);
  void start(const Order& order);
  void start_worker(const Order& order);
  /// A killed worker can leave its GPU refusing the next process for a moment: an MPS server turns away, for
  /// good, whichever clients find it faulted. That is our own doing, so a replacement gets a few tries.
  bool restart_after(const Entry& outcome);
  void conclude(Entry outcome);
  void stop_worker();
  void restart_deadlines();
  /// A worker that writes its log can be what waits, so the file system is tried before a job is called late.
  void try_the_file_system();
  void respond(const Response& response) {
    messenger_.send(0, Mailbox::coordinator, Json::array({response.type, response.body}), response.rows);
  }
  void reply(Json body = {}) { respond({Response::Type::reply, std::move(body)}); }
  [[nodiscard]] Event event(EventKind kind) const;
  [[noreturn]] void give_up_on_coordinator();

  Messenger& messenger_;
  const Program& program_;
  Watchdog& watchdog_;
  Stopwatch since_request_;
  Stopwatch since_tried_;
  Stopwatch since_announced_;
  std::optional<Stopwatch> since_said_;
  double patience_s_;
  std::string step_ = stored_text("starting");
  std::optional<ExitCode> exit_code_;

  std::optional<Attachment> attachment_;
  std::optional<File> file_;
  std::optional<RankWriter> writer_;

  std::unique_ptr<Worker> worker_;
  std::optional<WorkerEvidence> evidence_;
  std::string worker_variant_;
  int workers_started_ = 0;
  static constexpr int max_restarts = 3;
  int restarts_left_ = 0;
  Order order_;
  /// Of the samples that the running job has stored on the way: how many were right, and the others.
  std::size_t stored_right_ = 0;
  std::vector<Sample> stored_wrong_;
  bool worker_awaits_group_ = false;
  CounterReading counters_before_;
  std::optional<JobRun> run_;
};

}  // namespace shakedown
