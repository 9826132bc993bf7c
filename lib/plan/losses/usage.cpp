#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lib/core/statistics.h"
#include "lib/plan/losses/model.h"

namespace shakedown {
namespace {

using PartName = std::pair<PartKind, int>;

/// Leaves out the parts that no result could tell from another: the leaf of one host, or the uplinks of one
/// of two.
class PartLister {
 public:
  PartLister(const std::vector<PairResult>& results, const LeafMap& layout) : layout_(layout) {
    for (const PairResult& result : results) {
      for (const int host : {result.first, result.second})
        if (layout.leaf_of(host) >= 0) members_[layout.leaf_of(host)].insert(host);
    }
    for (const auto& [leaf, hosts] : members_)
      if (layout.pod_of(leaf) >= 0) ++pod_sizes_[layout.pod_of(leaf)];
  }

  /// A host that has no place is taken to be far from every other.
  [[nodiscard]] bool crosses(const PairResult& result) const {
    return members_.size() > 1 && !layout_.share_a_leaf(result.first, result.second);
  }

  [[nodiscard]] std::set<PartName> parts_of(const PairResult& result) const {
    std::set<PartName> parts{{PartKind::host, result.first}, {PartKind::host, result.second}};
    for (const int cable : result.cables) parts.emplace(PartKind::cable, cable);
    if (crosses(result)) parts.emplace(PartKind::spine, 0);
    const std::array leaves{layout_.leaf_of(result.first), layout_.leaf_of(result.second)};
    for (const int leaf : leaves) {
      if (leaf < 0) continue;
      const int pod = layout_.pod_of(leaf);
      if (pod >= 0 && pod_sizes_.at(pod) > 1 && layout_.pod_of(leaves[0]) != layout_.pod_of(leaves[1]))
        parts.emplace(PartKind::pod, pod);
      if (members_.size() < 2 || members_.at(leaf).size() < 2) continue;
      parts.emplace(PartKind::leaf, leaf);
      if (members_.size() > 2 && crosses(result)) parts.emplace(PartKind::uplinks, leaf);
    }
    return parts;
  }

 private:
  const LeafMap& layout_;
  std::map<int, std::set<int>> members_;
  std::map<int, int> pod_sizes_;
};

}  // namespace

Usage::Usage(const std::vector<PairResult>& results, const LeafMap& layout) {
  const PartLister lister(results, layout);
  std::map<PartName, std::vector<std::size_t>> users;
  std::vector<double> noises;
  double best = 0;
  for (const PairResult& result : results) best = std::max(best, result.value);
  for (const PairResult& result : results) {
    for (const PartName& part : lister.parts_of(result)) users[part].push_back(samples.size());
    const bool crashed = !(result.value > 0);
    samples.push_back(
        {crashed ? std::log(best) - crash_loss : std::log(result.value), crashed, lister.crosses(result)});
    if (!crashed) noises.push_back(std::isfinite(result.noise) ? result.noise : 0);
  }
  lap_noise = median(noises);
  for (auto& [name, used_by] : users) {
    // What every result used cannot be told from the level.
    if (used_by.size() == samples.size()) continue;
    for (const std::size_t result : used_by) samples[result].parts.push_back(parts.size());
    ++counts.at(static_cast<std::size_t>(name.first));
    parts.push_back({name.first, name.second, std::move(used_by)});
  }
}

std::vector<std::vector<int>> LeafMap::hosts_by_leaf() const {
  std::map<std::pair<bool, int>, std::vector<int>> sorted;
  for (int host = 0; host < std::ssize(leaves); ++host)
    sorted[{leaf_of(host) < 0, leaf_of(host) < 0 ? host : leaf_of(host)}].push_back(host);
  std::vector<std::vector<int>> groups;
  groups.reserve(sorted.size());
  for (auto& [leaf, hosts] : sorted) groups.push_back(std::move(hosts));
  return groups;
}

}  // namespace shakedown
