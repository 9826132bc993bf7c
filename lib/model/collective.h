#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/core/text.h"
#include "lib/model/data_type.h"

// Sizes, counts and bandwidths are defined as in nccl-tests, so that the figures can be compared.

namespace shakedown {

enum class Collective { allreduce, alltoall, broadcast, reducescatter, allgather, sendrecv };

/// In the order of the enumeration.
const Strings& collective_names();
const Strings& data_type_names();

/// "All_Reduce_perf" and "all-reduce" both give "allreduce". Other names come back lower-cased and bare.
std::string canonical_test_name(std::string_view name);

std::optional<Collective> find_collective(std::string_view name);
Collective parse_collective(std::string_view name);
DataType parse_data_type(std::string_view name);
const std::string& name_of(Collective collective);
const std::string& name_of(DataType type);

/// A requested size, fitted to a collective. All but `bytes` are in elements.
struct Geometry {
  /// What the call is given; 0 if the size is too small to divide among the ranks.
  std::uint64_t count = 0;
  std::uint64_t send = 0;
  std::uint64_t receive = 0;
  /// The larger of the two buffers: the size that is reported.
  std::uint64_t bytes = 0;
};

Geometry geometry_of(Collective collective, DataType type, std::uint64_t requested_bytes, int ranks);

/// Bus bandwidth over algorithm bandwidth. Knows nccl-tests' other collectives too; unknown for any else.
double bus_factor(std::string_view test, int ranks);

inline double algbw_gb_s(std::uint64_t bytes, double time_us) {
  return static_cast<double>(bytes) / time_us / 1e3;
}

}  // namespace shakedown
