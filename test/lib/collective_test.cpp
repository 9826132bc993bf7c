#include <cmath>
#include <random>

#include "bench/collectives/host_backend.h"
#include "bench/collectives/operation.h"
#include "lib/model/ceiling.h"
#include "test/support/catch.h"

namespace shakedown {

TEST_CASE("counts and sizes are nccl-tests'") {
  const auto fitted = [](const CollectiveTraits& collective, DataType type, std::uint64_t bytes, int ranks) {
    const Geometry geometry = geometry_of(collective, type, bytes, ranks);
    return std::vector{geometry.count, geometry.send, geometry.receive, geometry.bytes};
  };
  using Counts = std::vector<std::uint64_t>;
  // A row that nccl-tests printed on ten ranks.
  CHECK(fitted(parse_collective("allgather"), DataType::float64, 32 * mib, 10) ==
        Counts{419430, 419430, 4194300, 33554400});
  CHECK(fitted(parse_collective("reducescatter"), DataType::float32, 1000, 3) == Counts{80, 240, 80, 960});
  CHECK(fitted(parse_collective("alltoall"), DataType::uint8, 255, 16) == Counts{0, 0, 0, 0});
  CHECK(fitted(parse_collective("allreduce"), DataType::uint8, 16 * gib, 16)[0] == 17179869184);
  CHECK(parse_collective("allreduce").bus_factor(16) == 1.875);
  CHECK(parse_collective("alltoall").bus_factor(16) == 0.9375);
  CHECK(parse_collective("sendrecv").bus_factor(16) == 1);
  CHECK(algbw_gb_s(gib, 1e6) == Approx(1.073741824));
}

TEST_CASE("contributions sum to the expected bits in any order, for any type and number of ranks") {
  std::mt19937 random(1);
  for (const std::string& name : data_type_names()) {
    for (const int ranks : {1, 2, 7, 8, 9, 64, 1000}) {
      CAPTURE(name, ranks);
      const DataType type = parse_data_type(name);
      const Geometry geometry = geometry_of(parse_collective("allreduce"), type, 64, ranks);
      std::vector<int> order(static_cast<std::size_t>(ranks));
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), random);
      for (std::uint64_t index = 0; index < geometry.count; ++index) {
        std::uint64_t sum = 0;
        for (const int rank : order) {
          const std::uint64_t term = element_of(
              expectation_of(parse_collective("allreduce"), type, geometry, rank, ranks, 3).input, 0, index);
          add_elements(type, reinterpret_cast<const std::byte*>(&term), reinterpret_cast<std::byte*>(&sum),
                       1);
        }
        REQUIRE(sum != 0);
        REQUIRE(sum ==
                element_of(expectation_of(parse_collective("allreduce"), type, geometry, 0, ranks, 3).output,
                           0, index));
      }
    }
  }
}

TEST_CASE("every rank of a large group contributes somewhere") {
  const Geometry geometry = geometry_of(parse_collective("allreduce"), DataType::bfloat16, 64 * kib, 1024);
  for (int rank = 0; rank < 1024; ++rank) {
    const Pattern input =
        expectation_of(parse_collective("allreduce"), DataType::bfloat16, geometry, rank, 1024, 3).input;
    std::uint64_t index = 0;
    while (index < geometry.count && element_of(input, 0, index) == 0) ++index;
    REQUIRE(index < geometry.count);
  }
}

TEST_CASE("whole numbers are encoded as the hardware's types hold them") {
  CHECK(pattern_detail::encode(DataType::float32, 12345) == std::bit_cast<std::uint32_t>(12345.0F));
  CHECK(pattern_detail::encode(DataType::float64, (1ULL << 53U) - 1) ==
        std::bit_cast<std::uint64_t>(9007199254740991.0));
  CHECK(pattern_detail::encode(DataType::float16, 2047) == 0x67ff);
  CHECK(pattern_detail::encode(DataType::bfloat16, 255) == 0x437f);
}

TEST_CASE("the ceilings of two nodes with four 400G rails") {
  struct Row {
    const char* test;
    int gpus;
    double hard;
    double expected;
  };
  for (const Row& row : std::vector<Row>{{"allreduce", 1, 63, 50},
                                         {"allreduce", 2, 189, 150},
                                         {"allreduce", 4, 350, 350},
                                         {"allreduce", 8, 375, 375},
                                         {"alltoall", 2, 94.5, 75},
                                         {"alltoall", 4, 87.5, 87.5},
                                         {"alltoall", 8, 46.875, 46.875},
                                         {"broadcast", 8, 200, 200},
                                         {"allgather", 8, 375, 200},
                                         {"sendrecv", 8, 63, 50}}) {
    CAPTURE(row.test, row.gpus);
    const Ceiling ceiling = ceiling_of(parse_collective(row.test), {2, row.gpus}, {4, 50});
    CHECK(ceiling.hard == Approx(row.hard));
    CHECK(ceiling.expected == Approx(row.expected));
  }
  CHECK(ceiling_of(parse_collective("allreduce"), {128, 8},
                   {.rails = 8, .rail_gb_s = 50, .sharp_possible = false})
            .hard == Approx(402.76).margin(0.01));
  CHECK(ceiling_of(parse_collective("allreduce"), {128, 8}, {8, 50}).hard == Approx(799.2).margin(0.1));
  CHECK(ceiling_of(parse_collective("allreduce"), {1, 8}, {.nvlink_gb_s = 450, .nvlink_reduces = true})
            .expected == Approx(700));
  CHECK(std::isnan(ceiling_of(parse_collective("allreduce"), {2, 8}, {}).hard));
  CHECK_FALSE(rails_needed(parse_collective("sendrecv"), {2, 8}, {4, 50}, 70));
}

TEST_CASE("ceilings keep their order, grow with rails, and invert") {
  std::mt19937 random(2);
  const auto between = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  for (int sample = 0; sample < 2000; ++sample) {
    const std::string& test = collective_names()[static_cast<std::size_t>(between(0, 5))];
    const Shape shape{between(2, 2000), between(1, 16)};
    NodeLinks links{between(1, 16), 12.5 * between(1, 8)};
    CAPTURE(test, shape.name(), links.rails, links.rail_gb_s);
    const Ceiling ceiling = ceiling_of(parse_collective(test), shape, links);
    REQUIRE(ceiling.expected > 0);
    REQUIRE(ceiling.expected <= ceiling.hard * (1 + 1e-12));
    REQUIRE(wire_rate_gb_s(parse_collective(test), shape, ceiling.expected) <=
            links.rails * links.rail_gb_s * (1 + 1e-12));
    REQUIRE(rails_needed(parse_collective(test), shape, links, ceiling.hard).value() <= links.rails);
    REQUIRE(rails_needed(parse_collective(test), shape, links, ceiling.hard * 1.001).value_or(1000) >
            links.rails);
    ++links.rails;
    REQUIRE(ceiling_of(parse_collective(test), shape, links).hard >= ceiling.hard);
  }
}

}  // namespace shakedown
