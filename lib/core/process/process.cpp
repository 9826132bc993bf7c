#include "lib/core/process/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {

namespace {

std::vector<char*> as_pointers(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Strings as_assignments(const Environment& environment) {
  Strings variables;
  for (const auto& [name, value] : environment) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

}  // namespace

Process::Process(Start start) {
  const int first_unused = static_cast<int>(start.descriptors.size()) + 1;
  // posix_spawn rather than fork: copy-on-write is unsafe beside memory that MPI has registered.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Copies that no dup2 in the child can overwrite before their turn.
  std::vector<Descriptor> copies;
  for (const int descriptor : start.descriptors) {
    copies.emplace_back(::fcntl(descriptor, F_DUPFD_CLOEXEC, first_unused));
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), static_cast<int>(copies.size()));
  }
  for (const auto& open : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (const int descriptor = parse_integer(open.path().filename().string(), 0); descriptor >= first_unused)
      posix_spawn_file_actions_addclose(&actions, descriptor);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                           (start.own_group ? POSIX_SPAWN_SETPGROUP : 0)));
  Strings variables = as_assignments(start.environment);
  const int code = ::posix_spawnp(&id_, start.program.c_str(), &actions, &attributes,
                                  as_pointers(start.arguments).data(), as_pointers(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw_system_error("start " + start.program, code);
}

Process::~Process() {
  if (status_) return;
  ::kill(id_, SIGKILL);
  // Its GPU memory is free only once it has gone, but one stuck in the driver may never go.
  for (const Stopwatch waited; ::waitpid(id_, nullptr, WNOHANG) == 0 && waited.seconds() < 2;) {
    sleep_seconds(0.002);
  }
}

bool Process::has_ended() {
  if (int status = 0; !status_ && ::waitpid(id_, &status, WNOHANG) == id_) status_ = status;
  return status_.has_value();
}

std::optional<std::string> Process::fate() {
  if (!has_ended()) return std::nullopt;
  if (!WIFSIGNALED(*status_)) return stored_text("exited with status {}", WEXITSTATUS(*status_));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's text for a known signal is a constant
  return stored_text("was killed by signal {} ({})", WTERMSIG(*status_), ::strsignal(WTERMSIG(*status_)));
}

int Process::exit_status() const {
  const int status = status_.value();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Strings process_status(pid_t id) {
  const std::string stat = read_system_file(fmt::format("/proc/{}/stat", id)).value_or("");
  return split(stat.substr(stat.rfind(')') + 1), " ");
}

std::optional<Path> find_program(const std::string& name) {
  for (const std::string& folder : split(process_environment()["PATH"], ":")) {
    if (Path path = Path(folder) / name; ::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

void become_program(const Path& program, Strings arguments, const Environment& environment) {
  Strings variables = as_assignments(environment);
  ::execve(program.c_str(), as_pointers(arguments).data(), as_pointers(variables).data());
  throw_system_error("start " + program.string());
}

}  // namespace shakedown
