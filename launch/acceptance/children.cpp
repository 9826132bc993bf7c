#include <csignal>
#include <fstream>

#include "launch/acceptance/acceptance.h"
#include "lib/core/clock.h"

namespace shakedown {

std::string variable(const std::string& name, const std::string& otherwise) {
  const std::string value = process_environment()[name];
  return value.empty() ? otherwise : value;
}

std::string our_program(const std::string& name) {
  static const Path own = fs::read_symlink("/proc/self/exe").parent_path();
  // Settled at the first call, which comes before the working folder changes.
  static const Path named = fs::absolute(variable("SHAKEDOWN_BIN", own)).lexically_normal();
  return (fs::exists(named / name) ? named : own) / name;
}

std::string content_of(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void defer_signals() {
  sigset_t deferred{};
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup made us ignore stays ignored.
    struct sigaction action {};
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&deferred, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &deferred, nullptr);
  // Ctrl-C also ends a tee that reads our output, and the reports are still to be written.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

bool interrupted() {
  sigset_t pending{};
  return ::sigpending(&pending) == 0 && sigisemptyset(&pending) == 0;
}

int run_child(Strings command, int output, int errors, const std::function<bool()>& wanted) {
  // With no terminal it hears no Ctrl-C, and ssh fails instead of waiting at a prompt.
  command.insert(command.begin(), "setsid");
  Process child({"setsid", command, process_environment(), {output, errors}});
  while (!child.fate()) {
    sleep_seconds(0.02);
    if (!wanted || wanted()) continue;
    // mpirun can ignore SIGTERM for good once a host has gone.
    for (const int number : {SIGTERM, SIGKILL}) {
      ::kill(-child.id(), number);
      for (const Stopwatch waited; !child.fate() && waited.seconds() < 5;) sleep_seconds(0.02);
    }
  }
  return child.exit_status();
}

}  // namespace shakedown
