#pragma once

#include <cstdint>

#include "lib/core/anywhere.h"

namespace shakedown {

/// A one-to-one mix of the bits. Counting through it gives test data that any process or GPU can recompute.
SHAKEDOWN_ANYWHERE inline std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 32U)) * 0xd6e8feb86659fd93ULL;
  x = (x ^ (x >> 32U)) * 0xd6e8feb86659fd93ULL;
  return x ^ (x >> 32U);
}

/// Evenly spread over (0, 1).
SHAKEDOWN_ANYWHERE inline float uniform_from(std::uint64_t bits) {
  return (static_cast<float>(bits >> 41U) + 0.5F) / static_cast<float>(1U << 23U);
}

}  // namespace shakedown
