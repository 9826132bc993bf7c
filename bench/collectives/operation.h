#pragma once

#include "bench/collectives/pattern.h"
#include "lib/model/collective.h"

// What follows from a collective's row: its buffers, its data, and who sends what to whom.

namespace shakedown {

/// In the order of the enumeration.
const Strings& data_type_names();
inline std::string name_of(DataType type) { return name_in(data_type_names(), type); }
inline DataType parse_data_type(std::string_view name) {
  return enum_named<DataType>("type", lower(name), data_type_names());
}

/// A requested size, fitted to a collective. All but `bytes` are in elements.
struct Geometry {
  /// What the call is given; 0 if the size is too small to divide among the ranks.
  std::uint64_t count = 0;
  std::uint64_t send = 0;
  std::uint64_t receive = 0;
  /// The larger of the two buffers: the size that is reported.
  std::uint64_t bytes = 0;
};

Geometry geometry_of(const CollectiveTraits& traits, DataType type, std::uint64_t requested_bytes, int ranks);

/// What one rank puts into a collective, and what it must get out. Either may have no length. An uneven
/// exchange has no `input`: each rank's output is one run of data, and the others send their parts of that.
struct Expectation {
  Pattern input;
  Pattern output;
};

/// `seed` is the group's.
Expectation expectation_of(const CollectiveTraits& traits, DataType type, const Geometry& geometry, int rank,
                           int ranks, std::uint64_t seed);

struct Buffers {
  std::byte* send = nullptr;
  std::byte* receive = nullptr;
};

/// One send or receive of an exchange: so many bytes, at `offset` in its buffer.
struct Route {
  bool sends = false;
  int peer = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

std::vector<Route> routes_of(const CollectiveTraits& traits, std::uint64_t block_bytes, int rank, int ranks,
                             bool in_place);

/// In place the smaller buffer is the rank's own block of the larger.
Buffers in_place_within(std::byte* buffer, const CollectiveTraits& traits, std::uint64_t block_bytes,
                        int rank);

/// One call of a collective, on memory that the backend gave out.
struct Operation {
  const CollectiveTraits* traits = nullptr;
  DataType type = DataType::float32;
  std::uint64_t count = 0;
  std::byte* send = nullptr;
  std::byte* receive = nullptr;
  bool in_place = false;
  /// The same as an exchange. They are worked out before the timing starts.
  std::span<const Route> routes;
};

}  // namespace shakedown
