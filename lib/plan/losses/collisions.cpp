// Routing by hash or by fixed tables puts some flows on the same cable, and those alone are slow.
#include <algorithm>
#include <map>
#include <set>

#include "lib/core/statistics.h"
#include "lib/core/text.h"
#include "lib/plan/losses/strays.h"

namespace shakedown {
namespace {

/// Whether they lie all over the fabric, and not at one leaf or a few hosts.
bool are_spread(const std::vector<std::size_t>& slow, const std::vector<PairResult>& results,
                const LeafMap& layout) {
  std::map<int, double> by_leaf;
  std::set<int> hosts;
  for (const std::size_t index : slow) {
    for (const int host : {results[index].first, results[index].second}) {
      by_leaf[layout.leaf_of(host)] += 1 / static_cast<double>(slow.size());
      hosts.insert(host);
    }
  }
  const std::set<int> leaves(layout.leaves.begin(), layout.leaves.end());
  const double most =
      std::ranges::max_element(by_leaf, {}, [](const auto& leaf) { return leaf.second; })->second;
  return 5 * hosts.size() >= 2 * layout.leaves.size() &&
         most <= 2 / static_cast<double>(leaves.size()) + 0.25;
}

/// Whether nearly all that leaves some leaf or pod is slow, which is then that part's doing.
bool has_a_slow_part(const std::vector<PairResult>& results, const LeafMap& layout, double cut) {
  constexpr int least_results = 8;
  std::map<std::pair<PartKind, int>, std::pair<int, int>> slow_of_all;
  for (const PairResult& pair : results) {
    const int first = layout.leaf_of(pair.first);
    const int second = layout.leaf_of(pair.second);
    for (const auto& [kind, a, b] : {std::tuple(PartKind::leaf, first, second),
                                     {PartKind::pod, layout.pod_of(first), layout.pod_of(second)}}) {
      for (const int part : a != b ? std::vector{a, b} : std::vector<int>{}) {
        auto& [slow, all] = slow_of_all[{kind, part}];
        slow += pair.value < cut ? 1 : 0;
        ++all;
      }
    }
  }
  return std::ranges::any_of(slow_of_all, [](const auto& part) {
    return part.second.second >= least_results && 10 * part.second.first >= 9 * part.second.second;
  });
}

}  // namespace

std::optional<FabricBlame> take_collisions(std::vector<PairResult>& results, const LeafMap& layout) {
  constexpr std::size_t least_results = 8;
  std::vector<PairResult> within = results;
  std::erase_if(within,
                [&](const PairResult& pair) { return !layout.share_a_leaf(pair.first, pair.second); });
  if (within.size() < least_results) return std::nullopt;
  const PeerLevel level = peer_level_of(within);
  std::set<int> proven;
  for (const PairResult& pair : results)
    if (pair.value >= level.cut) proven.insert({pair.first, pair.second});

  // A host that is never fast explains its own results.
  FabricBlame spine{.kind = PartKind::spine, .confidence = Confidence::high, .collides = true};
  std::vector<double> fast;
  std::vector<double> slow;
  std::size_t count_within = 0;
  std::size_t slow_within = 0;
  for (std::size_t index = 0; index < results.size(); ++index) {
    const PairResult& pair = results[index];
    if (!proven.contains(pair.first) || !proven.contains(pair.second) || !(pair.value > 0)) continue;
    const bool is_slow = pair.value < level.cut;
    if (layout.share_a_leaf(pair.first, pair.second)) {
      ++count_within;
      slow_within += static_cast<std::size_t>(is_slow);
    } else {
      (is_slow ? slow : fast).push_back(pair.value);
      if (is_slow) spine.results.push_back(index);
    }
  }
  const auto crossings = static_cast<double>(slow.size() + fast.size());
  if (slow.size() < least_results || 8 * slow.size() < fast.size() || 6 * fast.size() < slow.size())
    return std::nullopt;
  spine.value = median(slow);
  spine.loss.share = 1 - spine.value / level.typical;
  const double by_chance = binomial_tail(slow.size(), slow.size() + slow_within,
                                         crossings / (crossings + static_cast<double>(count_within)));
  // A spine that is a little thin for all has no crossings at full speed.
  const bool has_two_speeds = median(fast) > 0.96 * level.typical && spine.loss.share > 0.15;
  if (!has_two_speeds || by_chance > 0.003 || !are_spread(spine.results, results, layout) ||
      has_a_slow_part(results, layout, level.cut))
    return std::nullopt;
  for (std::size_t place = 0; place < spine.results.size(); ++place)
    results[spine.results[place]].value = fast[place % fast.size()];
  return spine;
}

void doubt_hosts_that_only_crossed(const std::vector<PairResult>& results, const LeafMap& layout,
                                   Blame& blame) {
  for (HostBlame& host : blame.hosts) {
    const auto shows_it_under_its_leaf = [&](const PairResult& pair) {
      const int partner = pair.first == host.host ? pair.second : pair.second == host.host ? pair.first : -1;
      return has(host.cleared, partner) && layout.share_a_leaf(pair.first, pair.second);
    };
    if (host.failed == 0 && std::ranges::none_of(results, shows_it_under_its_leaf))
      host.confidence = Confidence::low;
  }
}

}  // namespace shakedown
