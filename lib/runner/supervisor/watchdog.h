#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "lib/core/error.h"

namespace shakedown {

/// Ends this process if its main thread overstays a deadline. It is the last resort, for calls that can block
/// for ever and leave no other rank in a position to notice: starting and ending MPI, and file access.
class Watchdog {
 public:
  explicit Watchdog(std::string program) : program_(std::move(program)) {}

  /// Replaces the previous deadline. `step` is worded to follow "stuck while".
  void expect(std::string step, double within_s, ExitCode code = ExitCode::fail);

 private:
  void watch(const std::stop_token& stop);

  std::string program_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string step_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::hours(24);
  ExitCode code_ = ExitCode::fail;
  std::jthread thread_{[this](const std::stop_token& stop) { watch(stop); }};
};

std::string host_name();

}  // namespace shakedown
