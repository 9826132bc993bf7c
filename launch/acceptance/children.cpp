#include "launch/acceptance/children.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <fstream>

#include "analysis/import/known_errors.h"
#include "lib/core/clock.h"
#include "lib/core/error.h"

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

namespace {

/// A command in a session of its own. With no terminal it hears no Ctrl-C, and ssh fails instead of waiting
/// at a prompt.
class Child {
 public:
  Child(const Invocation& command, int output, int errors) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
    const Descriptor watched(ends[0]);
    lifeline_ = Descriptor(ends[1]);
    // The read returns only when our end closes, which the kernel sees to even if we are killed.
    Strings words{
        "setsid", "sh", "-c",
        R"((trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 2; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-)",
        "sh"};
    words.insert(words.end(), command.words.begin(), command.words.end());
    Environment variables = command.variables;
    variables.merge(process_environment());
    process_.emplace(Process::Start{"setsid", words, variables, {output, errors, watched.get()}});
  }

  bool has_ended() { return process_->has_ended(); }

  /// Ends it if need be.
  int finish() {
    // mpirun can ignore SIGTERM for good once a host has gone.
    for (const int number : {SIGTERM, SIGKILL}) {
      if (!has_ended()) ::kill(-process_->id(), number);
      for (const Stopwatch waited; !has_ended() && waited.seconds() < 5;) sleep_seconds(0.02);
    }
    return has_ended() ? process_->exit_status() : 128 + SIGKILL;
  }

 private:
  Descriptor lifeline_;
  std::optional<Process> process_;
};

}  // namespace

std::string Invocation::text() const {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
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

int run_child(const Invocation& command, int output, int errors, const std::function<bool()>& wanted) {
  Child child(command, output, errors);
  while (!child.has_ended() && (!wanted || wanted())) sleep_seconds(0.02);
  return child.finish();
}

bool reports_an_error(const std::string& output) {
  return std::ranges::any_of(split(output, "\n"),
                             [](const std::string& line) { return recognise_error(line).has_value(); });
}

Strings outputs_of(const std::vector<Invocation>& commands, int patience_s) {
  constexpr std::size_t at_once = 32;
  Strings outputs;
  while (outputs.size() < commands.size()) {
    std::deque<Descriptor> files;
    std::deque<Child> children;
    for (std::size_t next = outputs.size(); next < commands.size() && children.size() < at_once; ++next) {
      const int file = files.emplace_back(::memfd_create("output", MFD_CLOEXEC)).get();
      children.emplace_back(commands[next], file, file);
    }
    const auto output = [&](std::size_t at) {
      return content_of(fmt::format("/proc/self/fd/{}", files[at].get()));
    };
    const Stopwatch waited;
    for (std::size_t at = 0; at < children.size(); ++at) {
      // A launcher that is about to end by itself gets the time to say all that it has to.
      while (!children[at].has_ended() && waited.seconds() < patience_s && !interrupted() &&
             (waited.seconds() < 5 || !reports_an_error(output(at))))
        sleep_seconds(0.02);
    }
    for (std::size_t at = 0; at < children.size(); ++at) outputs.push_back(output(at));
  }
  return outputs;
}

}  // namespace shakedown
