#include "lib/plan/leaf_rounds.h"

#include <algorithm>
#include <random>
#include <set>

namespace shakedown {
namespace {

class CrossRounds {
 public:
  /// `placed` is the first round under the leaves.
  CrossRounds(const LeafMap& layout, const Round& placed) : layout_(layout) {
    for (const HostGroup& leaf : layout.hosts_by_leaf())
      hosts_.insert(hosts_.end(), leaf.begin(), leaf.end());
    for (const HostGroup& pair : placed) spare_.insert(spare_.end(), pair.begin(), pair.end());
  }

  Round next() {
    HostGroup order = hosts_;
    if (order.size() % 2 != 0) std::erase(order, spare_[rounds_ % spare_.size()]);
    // Each round cuts the fabric at another place.
    std::rotate(order.begin(),
                order.begin() + static_cast<std::ptrdiff_t>(rounds_++ * order.size() / 4 % order.size()),
                order.end());
    const std::size_t half = order.size() / 2;
    // std::shuffle differs between libraries, and a plan must be the same when it is resumed.
    for (std::size_t left = half; left > 1; --left)
      std::swap(order[half + left - 1], order[half + random_() % left]);

    Round round;
    for (std::size_t index = 0; index < half; ++index) round.push_back({order[index], order[half + index]});
    for (HostGroup& pair : round) {
      for (auto other = round.begin(); other != round.end() && flaw(pair[0], pair[1]) > 0; ++other) {
        for (const std::size_t end : {1U, 0U}) {
          if (&*other != &pair && flaw(pair[0], (*other)[end]) + flaw((*other)[1 - end], pair[1]) <
                                      flaw(pair[0], pair[1]) + flaw((*other)[0], (*other)[1]))
            std::swap(pair[1], (*other)[end]);
        }
      }
    }
    for (HostGroup& pair : round) {
      std::ranges::sort(pair);
      met_.emplace(pair[0], pair[1]);
    }
    return round;
  }

 private:
  [[nodiscard]] int flaw(int a, int b) const {
    return layout_.share_a_leaf(a, b) ? 3 : met_.contains(std::minmax(a, b)) ? 1 : 0;
  }

  const LeafMap& layout_;
  HostGroup hosts_;
  /// Those that can sit out a round, having run already.
  HostGroup spare_;
  std::set<std::pair<int, int>> met_;
  std::size_t rounds_ = 0;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

}  // namespace

bool shapes_the_pairs(const LeafMap& layout) {
  const std::size_t leaves = layout.hosts_by_leaf().size();
  return leaves > 1 && leaves < layout.leaves.size();
}

std::vector<Round> pairs_by_leaf(const LeafMap& layout, std::size_t count) {
  std::vector<Round> within(count);
  for (const HostGroup& leaf : layout.hosts_by_leaf()) {
    if (leaf.size() < 2) continue;
    const std::vector<Round> own = tile_hosts(static_cast<int>(leaf.size()), 2);
    for (std::size_t round = 0; round < count; ++round) {
      for (const HostGroup& pair : own[round % own.size()])
        within[round].push_back({leaf.begin()[pair[0]], leaf.begin()[pair[1]]});
    }
  }
  CrossRounds across(layout, within[0]);
  std::vector<Round> rounds;
  for (const Round& round : within) rounds.insert(rounds.end(), {round, across.next()});
  return rounds;
}

std::vector<Round> tile_fabric(const LeafMap& layout, const std::vector<HostGroup>& domains, int nodes) {
  if (!shapes_the_pairs(layout) || (domains.size() > 1 && domains.size() < layout.leaves.size()))
    return tile_domains(domains, nodes);
  if (nodes == 2) return pairs_by_leaf(layout, 1);
  return tile_domains(layout.hosts_by_leaf(), nodes);
}

}  // namespace shakedown
