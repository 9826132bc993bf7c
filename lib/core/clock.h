#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace shakedown {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

inline double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

inline void sleep_seconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

/// How long a polling loop sleeps after `quiet_s` with nothing to do. A quick answer is noticed quickly, and
/// a long wait takes next to no processor time from the work being measured.
inline double polling_pause_s(double quiet_s) { return std::clamp(quiet_s / 32, 200e-6, 25e-3); }

}  // namespace shakedown
