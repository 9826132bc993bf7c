#pragma once

// Debian 12 has Catch2 2, and Ubuntu 24.04 has Catch2 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <ostream>
#include <string>

#include "lib/core/message.h"

namespace shakedown {

inline std::ostream& operator<<(std::ostream& out, const Message& message) {
  return out << message.english();
}

inline bool operator==(const Message& message, const char* english) { return message.english() == english; }
inline bool operator==(const Messages& messages, const std::vector<std::string>& english) {
  return messages == verbatim(english);
}

/// Matches text that contains `part`.
inline auto says(const std::string& part) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

}  // namespace shakedown
