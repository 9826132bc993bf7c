#include "lib/plan/pair_search.h"

#include <algorithm>
#include <numeric>

#include "lib/plan/leaf_rounds.h"

namespace shakedown {
namespace {

constexpr std::size_t enough_partners = 5;
constexpr std::size_t enough_repeats = 3;
/// With fewer results than this, a slow one cannot be told from noise.
constexpr std::size_t enough_results = 24;

struct HostRecord {
  std::set<int> met;
  int fast = 0;
  int slow = 0;
  bool taken = false;
};

/// Builds one round, a pair at a time.
class RoundBuilder {
 public:
  /// Which pairs it may make.
  enum class Reach { any, within_leaves, across_leaves };

  /// `slow` is by result.
  RoundBuilder(int hosts, const std::vector<PairResult>& results, const std::vector<bool>& slow,
               LeafMap layout = {}, Reach reach = Reach::any)
      : records_(static_cast<std::size_t>(hosts)), layout_(std::move(layout)), reach_(reach) {
    for (std::size_t index = 0; index < results.size(); ++index) {
      const PairResult& result = results[index];
      for (const auto& [host, other] :
           {std::pair(result.first, result.second), std::pair(result.second, result.first)}) {
        record(host).met.insert(other);
        ++(slow[index] ? record(host).slow : record(host).fast);
      }
    }
  }

  HostRecord& record(int host) { return records_.at(static_cast<std::size_t>(host)); }

  /// Every host, sorted by `key(record)`.
  template <typename Key>
  std::vector<int> hosts_by(Key key) {
    std::vector<int> hosts(records_.size());
    std::iota(hosts.begin(), hosts.end(), 0);
    std::ranges::stable_sort(hosts, [&](int a, int b) { return key(record(a)) < key(record(b)); });
    return hosts;
  }

  std::vector<int> healthiest_first() {
    return hosts_by([](const HostRecord& host) { return std::pair(host.fast == 0, host.slow); });
  }

  bool pair(int a, int b) {
    if (a == b || record(a).taken || record(b).taken) return false;
    if (reach_ != Reach::any && layout_.share_a_leaf(a, b) != (reach_ == Reach::within_leaves)) return false;
    record(a).taken = record(b).taken = true;
    round_.push_back({std::min(a, b), std::max(a, b)});
    return true;
  }

  void pair_with_stranger(int host, const std::vector<int>& candidates) {
    for (const int other : candidates) {
      if (record(host).taken ||
          (!record(other).taken && !record(host).met.contains(other) && pair(host, other)))
        return;
    }
  }

  /// The least tested choose first, so that with an odd count the same host is not left out twice.
  void pair_the_rest() {
    const std::vector<int> hosts = hosts_by([](const HostRecord& host) { return host.fast + host.slow; });
    for (const int host : hosts) pair_with_stranger(host, hosts);
    std::vector<int> left = hosts;
    std::erase_if(left, [&](int host) { return record(host).taken; });
    for (auto host = left.begin(); host != left.end(); ++host) {
      for (auto other = host + 1; other != left.end() && !record(*host).taken; ++other) pair(*host, *other);
    }
  }

  [[nodiscard]] const Round& round() const { return round_; }

 private:
  std::vector<HostRecord> records_;
  LeafMap layout_;
  Reach reach_;
  Round round_;
};

/// The pairs that would settle something. With `crowded`, a round is wanted even if there are none.
Round retest(RoundBuilder next, const Blame& blame, int hosts, bool crowded) {
  const std::vector<int> healthy = next.healthiest_first();
  const std::size_t wanted = std::min(enough_partners, static_cast<std::size_t>(hosts - 1));
  for (const int host : next.hosts_by([](const HostRecord& record) { return record.fast - record.slow; })) {
    if (next.record(host).slow > 0 && next.record(host).met.size() < wanted)
      next.pair_with_stranger(host, healthy);
  }
  for (const int host : blame.doubtful) next.pair_with_stranger(host, healthy);
  for (const LinkBlame& link : blame.links) {
    // A pair that failed is not repeated: it would cost a whole timeout, and its failure stands anyway.
    if (link.value > 0 && link.measurements < enough_repeats) next.pair(link.first, link.second);
  }
  if (crowded || !next.round().empty()) next.pair_the_rest();
  return next.round();
}

}  // namespace

std::size_t retest_rounds(const LeafMap& layout) { return shapes_the_pairs(layout) ? 7 : 8; }

std::vector<Round> opening_rounds(int hosts, const LeafMap& layout) {
  if (shapes_the_pairs(layout)) return pairs_by_leaf(layout, 2);
  std::vector<Round> rounds = tile_hosts(hosts, 2);
  if (hosts < 3) return rounds;
  std::vector<PairResult> planned;
  for (const Round& round : rounds) {
    for (const HostGroup& group : round) planned.push_back({group[0], group[1], 1});
  }
  RoundBuilder third(hosts, planned, std::vector(planned.size(), false));
  third.pair_the_rest();
  rounds.push_back(third.round());
  return rounds;
}

Round next_search_round(int hosts, const std::vector<PairResult>& results, const LeafMap& layout) {
  using enum RoundBuilder::Reach;
  const Blame blame = assign_blame(results, layout);
  bool unsettled = blame.fabric_in_doubt;
  for (std::size_t index = 0; index < results.size() && results.size() < enough_results; ++index)
    unsettled = unsettled || (results[index].value > 0 && blame.slow[index]);
  if (!shapes_the_pairs(layout)) return retest({hosts, results, blame.slow}, blame, hosts, unsettled);

  // Under its own leaf a host has no uplink to hide behind, so those pairs come first.
  for (const auto reach : {within_leaves, across_leaves}) {
    if (Round round = retest({hosts, results, blame.slow, layout, reach}, blame, hosts, false);
        !round.empty())
      return round;
  }
  const auto within = std::ranges::count_if(
      results, [&](const PairResult& pair) { return layout.share_a_leaf(pair.first, pair.second); });
  return retest(
      {hosts, results, blame.slow, layout, 2 * within < std::ssize(results) ? within_leaves : across_leaves},
      blame, hosts, unsettled);
}

Round narrowing_pairs(int hosts, const std::vector<PairResult>& results, const LeafMap& layout) {
  const Blame blame = assign_blame(results, layout);
  RoundBuilder next(hosts, results, blame.slow);
  std::vector<int> healthy = next.healthiest_first();
  for (const HostBlame& suspect : blame.hosts) std::erase(healthy, suspect.host);
  for (const LinkBlame& link : blame.links) next.pair(link.first, link.second);
  for (const HostBlame& suspect : blame.hosts) {
    for (const bool near : {true, false}) {
      for (const int other : healthy)
        if (layout.share_a_leaf(suspect.host, other) == near && next.pair(suspect.host, other)) break;
    }
  }
  // Two hosts have no fleet to be compared with, but their rails can be compared with each other.
  if (hosts == 2) next.pair(0, 1);
  return next.round();
}

}  // namespace shakedown
