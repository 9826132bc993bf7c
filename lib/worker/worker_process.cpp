#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/worker/worker.h"

namespace shakedown {
namespace {

constexpr const char* worker_argument = "--shakedown-worker";
constexpr int socket_number = 3;
constexpr int progress_number = 4;

std::vector<char*> as_pointers(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A copy that the first dup2 in the child cannot overwrite.
Descriptor above_worker_numbers(int descriptor) {
  return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, progress_number + 1));
}

class WorkerProcess final : public Worker {
 public:
  WorkerProcess(std::pair<Descriptor, Descriptor> sockets, const Environment& environment,
                const Path& log_stem)
      : Worker(std::move(sockets.first)),
        errors_(log_stem.empty() ? "/dev/null" : log_stem.string() + ".err") {
    const File out(log_stem.empty() ? "/dev/null" : log_stem.string() + ".out",
                   O_WRONLY | O_CREAT | O_APPEND);
    const File err(errors_, O_WRONLY | O_CREAT | O_APPEND);
    const Descriptor socket = above_worker_numbers(sockets.second.get());
    const Descriptor page = above_worker_numbers(progress_->descriptor());
    Strings arguments{program_invocation_name, worker_argument};
    Strings variables;
    for (const auto& [name, value] : environment) variables.push_back(fmt::format("{}={}", name, value));

    // posix_spawn rather than fork: copy-on-write is unsafe beside memory that MPI has registered.
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket.get(), socket_number);
    posix_spawn_file_actions_adddup2(&actions, page.get(), progress_number);
    posix_spawn_file_actions_addclosefrom_np(&actions, progress_number + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int code = ::posix_spawn(&id_, "/proc/self/exe", &actions, &attributes,
                                   as_pointers(arguments).data(), as_pointers(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw_system_error("start a worker process", code);
  }

  ~WorkerProcess() override {
    if (reap()) return;
    ::kill(id_, SIGKILL);
    // Its GPU memory is free only once it has gone, but one stuck in the driver may never go.
    for (const Stopwatch waited; !reap() && waited.seconds() < 2;) sleep_seconds(0.002);
  }

  std::optional<std::string> fate() override {
    if (!reap()) return std::nullopt;
    std::string fate =
        WIFSIGNALED(*status_)
            ? fmt::format("worker process {} was killed by signal {} ({})", id_, WTERMSIG(*status_),
                          sigdescr_np(WTERMSIG(*status_)))
            : fmt::format("worker process {} exited with status {}", id_, WEXITSTATUS(*status_));
    const Strings said = split(read_system_file(errors_).value_or(""), "\n");
    if (!said.empty()) fate += "; it said: " + said.back();
    return fate;
  }

  [[nodiscard]] std::optional<std::string> frozen() const override {
    const std::string stat = read_system_file(fmt::format("/proc/{}/stat", id_)).value_or("");
    const std::size_t name_end = stat.rfind(") ");
    const char state = name_end == std::string::npos ? '?' : stat[name_end + 2];
    if (state == 'T' || state == 't') return fmt::format("worker process {} is stopped", id_);
    // A healthy process passes through this state too, so it counts only if it lasts.
    if (state != 'D') return std::nullopt;
    sleep_seconds(0.2);
    if (read_system_file(fmt::format("/proc/{}/stat", id_)) != stat) return std::nullopt;
    return fmt::format("worker process {} is stuck in the kernel", id_);
  }

 private:
  bool reap() {
    if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) == id_) status_ = status;
    return status_.has_value();
  }

  Path errors_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace

std::unique_ptr<Worker> start_worker_process(const Environment& environment, const Path& log_stem) {
  return std::make_unique<WorkerProcess>(Channel::socket_pair(), environment, log_stem);
}

bool is_worker_process(const Strings& arguments) { return arguments == Strings{worker_argument}; }

void become_worker(const JobHandler& handler) {
  // If the supervisor died before this call, the closed socket ends the worker instead.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "shakedown-work");
  ::fcntl(socket_number, F_SETFD, FD_CLOEXEC);
  Channel channel{Descriptor(socket_number)};
  Progress progress{Descriptor(progress_number)};
  serve_jobs(channel, progress, handler);
  // The destructors of CUDA and NCCL may wait for a peer that is gone. The kernel frees everything anyway.
  static_cast<void>(std::fflush(nullptr));
  ::_exit(0);
}

}  // namespace shakedown
