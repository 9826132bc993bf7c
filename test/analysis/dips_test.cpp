#include <deque>
#include <random>

#include "analysis/import/soak/record.h"
#include "test/support/catch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

/// Two minutes of four hosts with one GPU each.
class MadeUpSoak {
 public:
  explicit MadeUpSoak(const std::function<double(int host, int second)>& rate, int hosts = 4) {
    ranks_.resize(static_cast<std::size_t>(hosts));
    for (int second = 0; second < 120; ++second)
      for (const int host : ranks_) add(soak_series::fabric, host, second, {.value = rate(host, second)});
  }

  void add(const char* series, int host, int second, Sample sample) {
    sample.rank = static_cast<std::uint32_t>(host);
    record[series][host].push_back({&samples_.emplace_back(sample), &ranks_, 1.0 * second, 1e9 + second});
  }

  /// "2@40", and "2@40?" for one that may be another's.
  [[nodiscard]] std::string dips() const {
    Strings found;
    const Test fabric(Metric{soak_series::fabric, "GB/s", BetterDirection::more});
    for (const auto& [rank, own] : find_dips(record, {fabric}, simulated_cluster({4, 1}, 1))) {
      for (const Dip& dip : own) {
        found.push_back(
            fmt::format("{}@{:g}{}", rank, dip.first.elapsed_s, dip.blame != Dip::Blame::own ? "?" : ""));
      }
    }
    return join(found, " ");
  }

  SoakRecord record{{soak_series::stall, {}}};

 private:
  std::deque<Sample> samples_;
  std::vector<int> ranks_{0, 1, 2, 3};
};

TEST_CASE("a dip is its host's, unless another host has it at the same time") {
  const auto slow = [](const std::map<int, int>& starts, int seconds) {
    return MadeUpSoak([=](int host, int second) {
             return starts.contains(host) && second >= starts.at(host) && second < starts.at(host) + seconds
                        ? 25
                        : 48;
           })
        .dips();
  };
  CHECK(slow({}, 0).empty());
  CHECK(slow({{2, 40}}, 1) == "2@40");
  CHECK(slow({{2, 40}}, 80) == "2@40");
  CHECK(slow({{2, 40}, {0, 90}}, 10) == "0@90 2@40");
  CHECK(slow({{2, 40}, {3, 41}}, 10) == "2@40? 3@41?");
}

TEST_CASE("a fall that lasts is a dip, however early it comes") {
  const int start = GENERATE(6, 20, 100);
  CHECK(MadeUpSoak([=](int host, int second) { return host == 1 && second >= start ? 16 : 48; }).dips() ==
        fmt::format("1@{}", start));
  CHECK(MadeUpSoak([=](int, int second) { return second >= start ? 16 : 48; }).dips() ==
        fmt::format("0@{0}? 1@{0}? 2@{0}? 3@{0}?", start));
  CHECK(MadeUpSoak([=](int, int second) { return second >= start && second < start + 3 ? 90 : 48; })
            .dips()
            .empty());
}

TEST_CASE("a common dip blames no host, though only one crosses the mark") {
  const auto rate = [](int host, int second) {
    return second < 40 || second > 50 ? 48 : host == 0 ? 32 : 35;
  };
  CHECK(MadeUpSoak(rate, 2).dips() == "0@40? 1@40?");
  CHECK(MadeUpSoak(rate).dips() == "0@40? 1@40? 2@40? 3@40?");
}

TEST_CASE("a slow path holds its two ends, and a host that is slow all along holds only itself") {
  const auto held = [](const std::map<int, int>& slowest_partners) {
    MadeUpSoak soak([](int, int) { return 48; });
    for (int second = 0; second < 120; ++second) {
      for (const int host : {0, 1, 2, 3}) {
        const bool slow = slowest_partners.contains(host);
        soak.add(soak_series::slowest_path, host, second,
                 {.value = slow ? 0.3 : 0.98,
                  .peer = slow ? slowest_partners.at(host) : (host + second % 3 + 1) % 4});
      }
    }
    return soak.dips();
  };
  CHECK(held({}).empty());
  CHECK(held({{0, 2}, {2, 0}}) == "0@0? 2@0?");
  CHECK(held({{0, 2}, {1, 2}, {3, 2}}) == "2@0?");
}

TEST_CASE("a host's own fall does not make its paths slow") {
  MadeUpSoak soak([](int host, int second) { return host == 2 && second >= 40 && second < 50 ? 6 : 48; });
  for (int second = 0; second < 120; ++second) {
    soak.add(soak_series::slowest_path, 2, second,
             {.value = second == 38 || second == 49 ? 0.12 : 1, .peer = 0});
  }
  CHECK(soak.dips() == "2@40");
}

TEST_CASE("noise makes no dip, and where it could hide one that is said") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  CHECK(MadeUpSoak([&](int, int) { return std::normal_distribution(48.0, 3.0)(random); }).dips().empty());
  const MadeUpSoak wild([&](int, int) { return std::uniform_real_distribution(1.0, 48.0)(random); });
  CHECK(is_too_noisy(wild.record.at(soak_series::fabric).at(0)));
}

TEST_CASE("a stall is laid to the ranks that waited for each other, unless a dip explains it") {
  const bool dipped = GENERATE(false, true);
  MadeUpSoak soak([=](int host, int second) { return dipped && host == 1 && second == 52 ? 1 : 48; });
  for (const int host : {0, 1, 2, 3})
    soak.add(soak_series::stall, host, 50, {.value = 9, .peer = host < 2 ? 1 - host : -1});
  CHECK(soak.dips() == (dipped ? "1@52" : "0@50? 1@50?"));
}

}  // namespace
}  // namespace shakedown
