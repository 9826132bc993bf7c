#include "lib/runner/supervisor/watchdog.h"

#include <unistd.h>

#include <array>

#include "lib/cluster/kubernetes.h"
#include "lib/core/files/file.h"

namespace shakedown {

void Watchdog::expect(std::string step, double within_s, ExitCode code) {
  const std::scoped_lock lock(mutex_);
  step_ = std::move(step);
  deadline_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(static_cast<long>(within_s * 1000));
  code_ = code;
  changed_.notify_one();
}

void Watchdog::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto awaited = deadline_;
    if (changed_.wait_until(lock, stop, awaited, [&] { return deadline_ != awaited; }) ||
        stop.stop_requested())
      continue;
    print_problem(program_, fmt::format("process {} on host {} gives up: stuck while {}", ::getpid(),
                                        host_name(), step_));
    ::_exit(static_cast<int>(code_));
  }
}

std::string host_name() {
  if (const std::optional<std::string> node = kubernetes_node()) return *node;
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace shakedown
