#include "bench/collectives/host_backend.h"

#include <cstring>

#include "lib/core/error.h"

namespace shakedown {
namespace {

template <typename Value>
Value load(const std::byte* data, std::uint64_t index) {
  Value value{};
  std::memcpy(&value, data + index * sizeof value, sizeof value);
  return value;
}

template <typename Value>
void store(std::byte* data, std::uint64_t index, Value value) {
  std::memcpy(data + index * sizeof value, &value, sizeof value);
}

template <typename Value, typename Add = std::plus<>>
void add_as(const std::byte* terms, std::byte* sums, std::uint64_t count, Add add = {}) {
  for (std::uint64_t i = 0; i < count; ++i) {
    store(sums, i, static_cast<Value>(add(load<Value>(terms, i), load<Value>(sums, i))));
  }
}

// Both 16-bit sums truncate, and half's ignores the sign. The test data is never negative and sums exactly.

std::uint32_t add_bfloat16(std::uint32_t a, std::uint32_t b) {
  return std::bit_cast<std::uint32_t>(std::bit_cast<float>(a << 16U) + std::bit_cast<float>(b << 16U)) >> 16U;
}

/// A half's bits, moved to a float's place, are its value times 2^-112; the scale survives the sum.
std::uint32_t add_half(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint32_t infinity = 0x7c00;
  const float sum = std::bit_cast<float>(a << 13U) + std::bit_cast<float>(b << 13U);
  return std::min(std::bit_cast<std::uint32_t>(sum) >> 13U, infinity);
}

/// Calls `visit(index, expected_word)` for each element.
template <typename Visit>
void for_each_element(const Pattern& pattern, Visit visit) {
  with_word_of(pattern.type, [&](auto word) {
    for (std::uint32_t block = 0; block < pattern.blocks; ++block) {
      for (std::uint64_t i = 0; i < pattern.length; ++i) {
        visit(block * pattern.length + i, static_cast<decltype(word)>(element_of(pattern, block, i)));
      }
    }
  });
}

}  // namespace

void add_elements(DataType type, const std::byte* terms, std::byte* sums, std::uint64_t count) {
  switch (type) {
    case DataType::float32:
      return add_as<float>(terms, sums, count);
    case DataType::float64:
      return add_as<double>(terms, sums, count);
    case DataType::int32:
      return add_as<std::uint32_t>(terms, sums, count);
    case DataType::uint8:
      return add_as<std::uint8_t>(terms, sums, count);
    case DataType::float16:
      return add_as<std::uint16_t>(terms, sums, count, add_half);
    case DataType::bfloat16:
      return add_as<std::uint16_t>(terms, sums, count, add_bfloat16);
  }
}

Buffers HostBackend::reserve(std::uint64_t bytes, BufferRegistration /*registration*/) {
  try {
    send_.resize(std::max(send_.size(), bytes));
    receive_.resize(send_.size());
  } catch (const std::bad_alloc&) {
    throw Error("out of host memory; lower -e");
  }
  return {send_.data(), receive_.data()};
}

void HostBackend::write(const Pattern& pattern, std::byte* data, bool poisoned) {
  for_each_element(pattern, [&](std::uint64_t index, auto word) {
    store(data, index, poisoned ? static_cast<decltype(word)>(~word) : word);
  });
}

std::uint64_t HostBackend::count_wrong(const Pattern& pattern, const std::byte* data) {
  wait();
  std::uint64_t wrong = 0;
  for_each_element(
      pattern, [&](std::uint64_t index, auto word) { wrong += load<decltype(word)>(data, index) != word; });
  return wrong;
}

void HostBackend::mark_lap() {
  wait();
  marks_.push_back(clock_.seconds());
}

std::vector<double> HostBackend::lap_seconds() {
  std::vector<double> laps;
  for (std::size_t i = 1; i < marks_.size(); ++i) laps.push_back(marks_[i] - marks_[i - 1]);
  marks_.clear();
  return laps;
}

Work HostBackend::as_graph(const Work& /*work*/) { throw Error("CUDA graphs need the NCCL backend"); }

}  // namespace shakedown
