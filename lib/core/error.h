#pragma once

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

#include "lib/core/message.h"

namespace shakedown {

/// The exit status of every program. Users' scripts depend on these numbers.
enum class ExitCode : int { pass = 0, fail = 1, usage = 2, incomplete = 3 };

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
 public:
  explicit Error(const Message& message) : std::runtime_error(message.english()), message_(message) {}
  template <typename... Args>
  explicit Error(Template<Args...> id, const Args&... arguments) : Error(tr(id, arguments...)) {}

  /// Another library's failure is quoted.
  friend Message message_of(const std::exception& error);

 private:
  Message message_;
};

inline Message message_of(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr ? own->message_ : std::string(error.what());
}

/// One for which the system has an `errno`.
class SystemError : public Error {
 public:
  SystemError(int code, const Message& message) : Error(message), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

[[noreturn]] inline void throw_system_error(std::string_view action, int code = errno) {
  throw SystemError(
      code, tr("cannot {}: {}", Message::stored(std::string(action)), std::generic_category().message(code)));
}

}  // namespace shakedown
