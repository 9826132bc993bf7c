#pragma once

#include <cstdint>

#include "lib/core/anywhere.h"
#include "lib/core/hash.h"

// Test data that any rank can compute for any other, so that checking needs no reference buffer. This header
// serves the host and the GPU alike.
//
// Data that is only moved is a hash of its source rank and position, with every bit in use.
//
// Data that is summed must give one exact result in any order, for any number of ranks, even in 8 bits of
// precision. So at each position at most eight ranks, chosen by hash, contribute a positive integer that is
// small enough for the sum to be exact, and the others contribute zero.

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

struct Pattern {
  enum class Kind : std::uint32_t { moved, contribution, sum };

  Kind kind = Kind::moved;
  DataType type = DataType::float32;
  std::uint64_t seed = 0;
  std::uint32_t ranks = 1;
  /// The buffer is `blocks` runs of `length` elements. Block b comes from rank `source + b`, and each starts
  /// at position `first` of its source's data.
  std::uint32_t source = 0;
  std::uint32_t blocks = 1;
  std::uint64_t first = 0;
  std::uint64_t length = 0;
};

namespace pattern_detail {

inline constexpr std::uint32_t max_contributors = 8;

/// Eight terms of this many bits sum exactly in the type.
SHAKEDOWN_ANYWHERE inline unsigned term_bits(DataType type) {
  switch (type) {
    case DataType::float32:
      return 21;
    case DataType::float16:
      return 8;
    case DataType::bfloat16:
      return 5;
    case DataType::float64:
      return 50;
    case DataType::int32:
      return 27;
    default:
      return 4;
  }
}

SHAKEDOWN_ANYWHERE inline std::uint64_t term(std::uint64_t hash, std::uint64_t contributor, unsigned bits) {
  return 1 + ((hash * (0x9e3779b97f4a7c15ULL * (2 * contributor + 1))) >> (64U - bits));
}

/// The bits of a whole number that the type holds exactly.
SHAKEDOWN_ANYWHERE inline std::uint64_t encode(DataType type, std::uint64_t whole) {
  if (whole == 0 || type == DataType::int32 || type == DataType::uint8) return whole;
  const unsigned fraction = type == DataType::float64   ? 52
                            : type == DataType::float32 ? 23
                            : type == DataType::float16 ? 10
                                                        : 7;
  const std::uint64_t bias = type == DataType::float64 ? 1023 : type == DataType::float16 ? 15 : 127;
#ifdef __CUDA_ARCH__
  const auto zeros = static_cast<unsigned>(__clzll(static_cast<long long>(whole)));
#else
  const auto zeros = static_cast<unsigned>(__builtin_clzll(whole));
#endif
  return (bias + 63 - zeros) << fraction | (whole << zeros << 1U) >> (64 - fraction);
}

}  // namespace pattern_detail

/// The bits of one element, in the low end of the result.
SHAKEDOWN_ANYWHERE inline std::uint64_t element_of(const Pattern& pattern, std::uint32_t block,
                                                   std::uint64_t index) {
  using namespace pattern_detail;
  const std::uint64_t source = std::uint64_t{pattern.source} + block;
  const std::uint64_t position = pattern.seed + pattern.first + index;
  if (pattern.kind == Pattern::Kind::moved) return scramble(position + (source << 44U));

  const std::uint64_t hash = scramble(position);
  const unsigned bits = term_bits(pattern.type);
  if (pattern.kind == Pattern::Kind::contribution) {
    const std::uint64_t turned = source + ((hash & 0xffffffffU) * pattern.ranks >> 32U);
    const std::uint64_t contributor = turned >= pattern.ranks ? turned - pattern.ranks : turned;
    return contributor < max_contributors ? encode(pattern.type, term(hash, contributor, bits)) : 0;
  }
  std::uint64_t sum = 0;
  for (std::uint32_t contributor = 0; contributor < max_contributors && contributor < pattern.ranks;
       ++contributor) {
    sum += term(hash, contributor, bits);
  }
  return encode(pattern.type, sum);
}

}  // namespace shakedown
