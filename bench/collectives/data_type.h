#pragma once

#include <cstdint>

#include "lib/core/anywhere.h"

namespace shakedown {

enum class DataType : std::uint32_t { float32, float16, bfloat16, float64, int32, uint8 };

SHAKEDOWN_ANYWHERE constexpr unsigned bytes_of(DataType type) {
  switch (type) {
    case DataType::uint8:
      return 1;
    case DataType::float16:
    case DataType::bfloat16:
      return 2;
    case DataType::float64:
      return 8;
    default:
      return 4;
  }
}

/// Calls `use` with a zero of the unsigned type that is as wide as `type`.
template <typename Use>
auto with_word_of(DataType type, Use use) {
  switch (bytes_of(type)) {
    case 1:
      return use(std::uint8_t{});
    case 2:
      return use(std::uint16_t{});
    case 4:
      return use(std::uint32_t{});
    default:
      return use(std::uint64_t{});
  }
}

}  // namespace shakedown
