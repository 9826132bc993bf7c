#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/process/process.h"

namespace shakedown {

namespace {

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

Command::Command(const std::string& text, const Environment& environment, int grace_s) : grace_s_(grace_s) {
  auto [output, written] = make_pipe();
  auto [watched, lifeline] = make_pipe();
  output_ = std::move(output);
  lifeline_ = std::move(lifeline);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  // The read returns only when our end closes, which the kernel sees to even if we are killed.
  const std::string guard = fmt::format(
      R"( (trap '' TERM; read -r _ <&3; {} kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$0" 3<&- )",
      grace_s > 0 ? fmt::format("kill -TERM 0; sleep {};", grace_s) : "");
  process_.emplace(Process::Start{"/bin/sh",
                                  {"sh", "-c", guard, text},
                                  environment,
                                  {written.get(), written.get(), watched.get()},
                                  true});
}

Command::~Command() {
  if (grace_s_ > 0) ::kill(-process_->id(), SIGTERM);
  for (const Stopwatch waited; waited.seconds() < grace_s_ && !process_->has_ended();) sleep_seconds(0.02);
  ::kill(-process_->id(), SIGKILL);
}

std::optional<std::string> output_of(const std::string& text, double patience_s) {
  Command command(text, process_environment());
  for (const Stopwatch waited; !command.process().has_ended(); sleep_seconds(0.002))
    if (waited.seconds() > patience_s) return std::nullopt;
  return command.read();
}

std::string Command::read() {
  // Bounded, so that a command that never stops writing cannot hold its reader here.
  constexpr std::size_t most = std::size_t{1} << 20U;
  std::string text;
  std::array<char, 16384> block{};
  ssize_t count = 0;
  while (text.size() < most && (count = ::read(output_.get(), block.data(), block.size())) > 0) {
    text.append(block.data(), static_cast<std::size_t>(count));
  }
  return text;
}

}  // namespace shakedown
