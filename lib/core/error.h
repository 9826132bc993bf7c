#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace shakedown {

/// The exit status of every program. Users' scripts depend on these numbers.
enum class ExitCode : int { pass = 0, fail = 1, usage = 2, incomplete = 3 };

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

[[noreturn]] inline void throw_system_error(std::string_view action, int code = errno) {
  throw Error("cannot {}: {}", action, std::generic_category().message(code));
}

}  // namespace shakedown
