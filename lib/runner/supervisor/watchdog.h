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
  explicit Watchdog(std::string program);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// Replaces the previous deadline. `step` is worded to follow "stuck while".
  void expect(std::string step, double within_s, ExitCode code = ExitCode::fail);

 private:
  void watch();

  std::string program_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string step_;
  std::chrono::steady_clock::time_point deadline_;
  ExitCode code_ = ExitCode::fail;
  bool stopping_ = false;
  std::thread thread_;
};

std::string host_name();

}  // namespace shakedown
