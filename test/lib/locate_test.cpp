#include <random>

#include "lib/plan/pair_search.h"
#include "test/support/catch.h"

// All of these are simulations.

namespace shakedown {
namespace {

using Speed = std::function<double(int, int)>;

struct Search {
  Blame blame;
  std::size_t rounds = 0;

  [[nodiscard]] std::vector<int> hosts() const {
    std::vector<int> found;
    for (const HostBlame& host : blame.hosts) found.push_back(host.host);
    std::sort(found.begin(), found.end());
    return found;
  }
};

Search search(int hosts, const std::vector<Round>& planned, double noise, unsigned seed, const Speed& speed) {
  std::mt19937 random(seed);
  // Laps within a run show about half of the noise between runs.
  const double lap_noise = noise / 2;
  std::vector<PairResult> results;
  std::size_t round = 0;
  for (; round < planned.size() + retest_rounds(); ++round) {
    const Round pairs = round < planned.size() ? planned[round] : next_search_round(hosts, results);
    if (pairs.empty()) break;
    for (const HostGroup& pair : pairs) {
      results.push_back({pair[0], pair[1],
                         speed(pair[0], pair[1]) * std::lognormal_distribution(0.0, noise)(random),
                         lap_noise});
    }
  }
  return {assign_blame(results), round};
}

Speed slowed_by(const std::vector<int>& bad, double factor) {
  return [=](int a, int b) { return has(bad, a) || has(bad, b) ? 100 * factor : 100; };
}

}  // namespace

TEST_CASE("any one bad host of three or more is named, and no other") {
  for (int hosts = 3; hosts <= 12; ++hosts) {
    for (int bad = 0; bad < hosts; ++bad) {
      for (const double factor : {0.8, 0.0}) {
        CAPTURE(hosts, bad, factor);
        const Search found = search(hosts, opening_rounds(hosts), 0.01, 1, slowed_by({bad}, factor));
        REQUIRE(found.hosts() == std::vector{bad});
        REQUIRE(found.blame.links.empty());
      }
    }
  }
}

TEST_CASE("any two bad hosts of seven are named") {
  for (const Round& round : all_pairs(7)) {
    for (const HostGroup& bad : round) {
      CAPTURE(bad);
      REQUIRE(search(7, opening_rounds(7), 0.1, 2, slowed_by(bad, 0.05)).hosts() == bad);
    }
  }
}

TEST_CASE("a healthy but noisy fleet gets no suspect") {
  for (const double noise : {0.005, 0.02, 0.1, 0.3}) {
    for (unsigned seed = 0; seed < 100; ++seed) {
      CAPTURE(noise, seed);
      const Search found = search(8, opening_rounds(8), noise, seed, slowed_by({}, 1));
      REQUIRE(found.hosts().empty());
      REQUIRE(found.blame.islands.empty());
      REQUIRE(std::none_of(found.blame.links.begin(), found.blame.links.end(),
                           [](const LinkBlame& link) { return link.measurements > 1; }));
    }
  }
}

TEST_CASE("a host that is slow with only some partners is named") {
  const Search found = search(17, all_pairs(17), 0.02, 3,
                              [](int a, int b) { return (a == 4 || b == 4) && (a + b) % 2 == 0 ? 30 : 100; });
  CHECK(found.hosts() == std::vector{4});
  CHECK(found.blame.hosts.at(0).cleared.size() == 8);
}

TEST_CASE("one bad link blames neither of its hosts, and is measured three times") {
  const Search found =
      search(9, all_pairs(9), 0.02, 4, [](int a, int b) { return a == 2 && b == 7 ? 70 : 100; });
  CHECK(found.hosts().empty());
  REQUIRE(found.blame.links.size() == 1);
  CHECK(found.blame.links[0].second == 7);
  CHECK(found.blame.links[0].measurements == 3);
}

TEST_CASE("a few scattered pairs that happen to fall into two sets are no islands") {
  const auto islands = [](double fastest, double slowest) {
    return assign_blame({{0, 1, 100},
                         {0, 2, 101},
                         {1, 2, 99},
                         {3, 4, fastest},
                         {0, 3, 60},
                         {0, 4, 61},
                         {1, 3, 59},
                         {1, 4, 60},
                         {2, 3, 61},
                         {2, 4, slowest}})
        .islands.size();
  };
  CHECK(islands(102, 58) == 2);
  CHECK(islands(130, 35) == 0);
}

TEST_CASE("a slow spine shows as islands, and blames no host") {
  const Search found =
      search(8, all_pairs(8), 0.02, 5, [](int a, int b) { return a / 4 == b / 4 ? 100 : 40; });
  CHECK(found.blame.islands == std::vector<std::vector<int>>{{0, 1, 2, 3}, {4, 5, 6, 7}});
  CHECK(found.hosts().empty());
  CHECK(found.blame.links.empty());
}

}  // namespace shakedown
