#pragma once

#include <string_view>

namespace shakedown {

inline constexpr std::string_view version = SHAKEDOWN_VERSION;

}  // namespace shakedown
