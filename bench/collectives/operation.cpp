#include "bench/collectives/operation.h"

namespace shakedown {

namespace {

bool has_many(CollectiveTraits::Blocks blocks) {
  return blocks == CollectiveTraits::Blocks::one_for_each_rank;
}

/// Whether any of `sender`'s data ends up at `receiver`.
bool reaches(const CollectiveTraits& traits, int sender, int receiver, int ranks) {
  const int source = traits.source(receiver, ranks);
  return source != CollectiveTraits::nobody && (traits.sums || has_many(traits.receives) || sender == source);
}

/// As in nccl-tests' alltoallv, a rank sends each other one a share that grows with how far on that is, and
/// so all send and receive the same total. The blocks lie in the order of that distance.
std::vector<Route> uneven_routes(std::uint64_t total_bytes, int rank, int ranks) {
  if (ranks == 1) return {{true, 0, 0, total_bytes}, {false, 0, 0, total_bytes}};
  const std::uint64_t units = total_bytes / 16;
  const auto start_of = [&](double distance) {
    return 16 * static_cast<std::uint64_t>(distance * (distance - 1) / (ranks * (ranks - 1.0)) *
                                           static_cast<double>(units));
  };
  std::vector<Route> routes;
  for (int distance = 1; distance < ranks; ++distance) {
    const std::uint64_t offset = start_of(distance);
    const std::uint64_t bytes = start_of(distance + 1) - offset;
    if (bytes == 0) continue;
    routes.push_back({true, (rank + distance) % ranks, offset, bytes});
    routes.push_back({false, (rank + ranks - distance) % ranks, offset, bytes});
  }
  return routes;
}

}  // namespace

const Strings& data_type_names() {
  static const Strings names{"float", "half", "bfloat16", "double", "int32", "uint8"};
  return names;
}

Geometry geometry_of(const CollectiveTraits& traits, DataType type, std::uint64_t requested_bytes,
                     int ranks) {
  const std::uint64_t element = bytes_of(type);
  const auto n = static_cast<std::uint64_t>(ranks);
  const std::uint64_t count = (traits.divided() ? requested_bytes / n / 16 * 16 : requested_bytes) / element;
  return {count, has_many(traits.sends) ? count * n : count, has_many(traits.receives) ? count * n : count,
          (traits.divided() ? count * n : count) * element};
}

Expectation expectation_of(const CollectiveTraits& traits, DataType type, const Geometry& geometry, int rank,
                           int ranks, std::uint64_t seed) {
  const auto me = static_cast<std::uint32_t>(rank);
  const auto n = static_cast<std::uint32_t>(ranks);
  if (traits.uneven)
    return {{}, {.type = type, .seed = scramble(seed), .source = me, .length = geometry.receive}};
  Pattern input{traits.sums ? Pattern::Kind::contribution : Pattern::Kind::moved, type, scramble(seed), n,
                me};
  Pattern output{traits.sums ? Pattern::Kind::sum : Pattern::Kind::moved, type, input.seed, n};
  for (int peer = 0; peer < ranks && input.length == 0; ++peer) {
    if (reaches(traits, rank, peer, ranks)) input.length = geometry.send;
  }
  if (const int source = traits.source(rank, ranks); source != CollectiveTraits::nobody) {
    output.source = static_cast<std::uint32_t>(source);
    output.blocks = has_many(traits.receives) ? n : 1;
    output.first = has_many(traits.sends) ? me * geometry.count : 0;
    output.length = geometry.count;
  }
  return {input, output};
}

std::vector<Route> routes_of(const CollectiveTraits& traits, std::uint64_t block_bytes, int rank, int ranks,
                             bool in_place) {
  if (traits.uneven) return uneven_routes(block_bytes * static_cast<std::uint64_t>(ranks), rank, ranks);
  std::vector<Route> routes;
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer == rank && in_place && traits.in_place) continue;  // Its own block is where it belongs.
    const std::uint64_t offset = static_cast<std::uint64_t>(peer) * block_bytes;
    if (reaches(traits, rank, peer, ranks))
      routes.push_back({true, peer, has_many(traits.sends) ? offset : 0, block_bytes});
    if (reaches(traits, peer, rank, ranks))
      routes.push_back({false, peer, has_many(traits.receives) ? offset : 0, block_bytes});
  }
  return routes;
}

Buffers in_place_within(std::byte* buffer, const CollectiveTraits& traits, std::uint64_t block_bytes,
                        int rank) {
  std::byte* own = buffer + static_cast<std::uint64_t>(rank) * block_bytes;
  if (traits.sends == traits.receives) return {buffer, buffer};
  return has_many(traits.sends) ? Buffers{buffer, own} : Buffers{own, buffer};
}

}  // namespace shakedown
