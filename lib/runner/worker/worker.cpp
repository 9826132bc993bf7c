#include "lib/runner/worker/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "lib/core/clock.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

constexpr const char* worker_argument = "--shakedown-worker";
constexpr int socket_number = 3;
constexpr int progress_number = 4;

class WorkerProcess final : public Worker {
 public:
  WorkerProcess(std::pair<Descriptor, Descriptor> sockets, const Environment& environment,
                const Path& log_stem)
      : Worker(std::move(sockets.first)),
        errors_(log_stem.empty() ? "/dev/null" : log_stem.string() + ".err") {
    const File out(log_stem.empty() ? "/dev/null" : log_stem.string() + ".out",
                   O_WRONLY | O_CREAT | O_APPEND);
    const File err(errors_, O_WRONLY | O_CREAT | O_APPEND);
    process_.emplace(
        Process::Start{"/proc/self/exe",
                       {program_invocation_name, worker_argument},
                       environment,
                       {out.descriptor(), err.descriptor(), sockets.second.get(), progress_->descriptor()}});
  }

  std::optional<std::string> fate() override {
    const std::optional<std::string> ending = process_->fate();
    if (!ending) return std::nullopt;
    const std::string fate = stored_text("worker process {} {}", process_->id(), *ending);
    const Strings said = split(read_system_file(errors_).value_or(""), "\n");
    return said.empty() ? fate : stored_text("{}; it said: {}", fate, said.back());
  }

  [[nodiscard]] std::optional<std::string> frozen() const override {
    const pid_t id = process_->id();
    const Strings status = process_status(id);
    const char state = status.empty() ? '?' : status[0][0];
    if (state == 'T' || state == 't') return stored_text("worker process {} is stopped", id);
    // A healthy process passes through this state too, so it counts only if it lasts.
    if (state != 'D') return std::nullopt;
    sleep_seconds(0.2);
    if (process_status(id) != status) return std::nullopt;
    return stored_text("worker process {} is stuck in the kernel", id);
  }

 private:
  Path errors_;
  std::optional<Process> process_;
};

class WorkerThread final : public Worker {
 public:
  WorkerThread(std::pair<Descriptor, Descriptor> sockets, JobHandler handler)
      : Worker(std::move(sockets.first)) {
    // Detached and sharing ownership of all it touches, since it may be stuck when this object goes.
    std::thread([channel = Channel(std::move(sockets.second)), progress = progress_,
                 handler = std::move(handler), ended = ended_]() mutable {
      serve_jobs(channel, *progress, handler);
      handler = nullptr;
      *ended = true;
    }).detach();
  }

  std::optional<std::string> fate() override {
    return *ended_ ? std::optional(stored_text("the measuring thread ended")) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> frozen() const override { return std::nullopt; }

 private:
  std::shared_ptr<std::atomic<bool>> ended_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

std::unique_ptr<Worker> start_worker_thread(JobHandler handler) {
  return std::make_unique<WorkerThread>(Channel::socket_pair(), std::move(handler));
}

std::unique_ptr<Worker> start_worker_process(const Environment& environment, const Path& log_stem) {
  return std::make_unique<WorkerProcess>(Channel::socket_pair(), environment, log_stem);
}

bool is_worker_process(const Strings& arguments) { return arguments == Strings{worker_argument}; }

void become_worker(const JobHandler& handler) {
  // If the supervisor died before this call, the closed socket ends the worker instead.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "shakedown-work");
  ::fcntl(socket_number, F_SETFD, FD_CLOEXEC);
  // Slurm hands on the login node's soft limit, and NCCL does not raise it before it registers memory.
  if (rlimit limit{}; ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_MEMLOCK, &limit);
  }
  Channel channel{Descriptor(socket_number)};
  Progress progress{Descriptor(progress_number)};
  serve_jobs(channel, progress, handler);
  // The destructors of CUDA and NCCL may wait for a peer that is gone. The kernel frees everything anyway.
  static_cast<void>(std::fflush(nullptr));
  ::_exit(0);
}

}  // namespace shakedown
