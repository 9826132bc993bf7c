#include <fcntl.h>
#include <unistd.h>

#include <csignal>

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

Command::Command(const std::string& text, const Environment& environment) {
  auto [output, written] = make_pipe();
  auto [watched, lifeline] = make_pipe();
  output_ = std::move(output);
  lifeline_ = std::move(lifeline);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  // The read returns only when our end closes, which the kernel sees to even if we are killed.
  const char* guard = R"( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$0" 3<&- )";
  process_.emplace(Process::Start{"/bin/sh",
                                  {"sh", "-c", guard, text},
                                  environment,
                                  {written.get(), written.get(), watched.get()},
                                  true});
}

Command::~Command() { ::kill(-process_->id(), SIGKILL); }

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
