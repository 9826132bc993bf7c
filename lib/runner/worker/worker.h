#pragma once

#include "lib/plan/plan.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// The supervisor's handle on whatever runs its jobs. Destroying it ends a worker process by force.
class Worker {
 public:
  virtual ~Worker() = default;

  Channel& channel() { return channel_; }
  Progress& progress() { return *progress_; }

  /// How it ended, once it has.
  virtual std::optional<std::string> fate() = 0;
  /// Why it cannot run, if the operating system is holding it.
  [[nodiscard]] virtual std::optional<std::string> frozen() const = 0;

 protected:
  explicit Worker(Descriptor socket) : channel_(std::move(socket)) {}

  Channel channel_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
};

/// Starts this program again as a worker. Its output goes to `log_stem`.out and .err, or nowhere if that is
/// empty. Call from the main thread: the worker dies with the thread that started it.
std::unique_ptr<Worker> start_worker_process(const Environment& environment, const Path& log_stem);

/// Runs jobs on a thread of this process. A thread cannot be killed, so a hang here must end the job.
std::unique_ptr<Worker> start_worker_thread(JobHandler handler);

/// Whether these are the arguments of a process that `start_worker_process` started.
bool is_worker_process(const Strings& arguments);
[[noreturn]] void become_worker(const JobHandler& handler);

}  // namespace shakedown
