#include "lib/runner/supervisor/watchdog.h"

#include <unistd.h>

#include <array>

#include "lib/core/file.h"

namespace shakedown {

Watchdog::Watchdog(std::string program) : program_(std::move(program)), thread_([this] { watch(); }) {}

Watchdog::~Watchdog() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Watchdog::expect(std::string step, double within_s, ExitCode code) {
  {
    const std::scoped_lock lock(mutex_);
    step_ = std::move(step);
    deadline_ =
        std::chrono::steady_clock::now() + std::chrono::milliseconds(static_cast<long>(within_s * 1000));
    code_ = code;
  }
  changed_.notify_one();
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (step_.empty()) {
      changed_.wait(lock);
    } else if (std::chrono::steady_clock::now() < deadline_) {
      changed_.wait_until(lock, deadline_);
    } else {
      print_problem(program_, fmt::format("process {} on host {} gives up: stuck while {}", ::getpid(),
                                          host_name(), step_));
      ::_exit(static_cast<int>(code_));
    }
  }
}

std::string host_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace shakedown
