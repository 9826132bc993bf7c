#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "lib/core/statistics.h"
#include "lib/plan/losses/strays.h"

namespace shakedown {
namespace {

/// The suspects, and how they did with each other.
class GroupFinder {
 public:
  GroupFinder(const std::vector<PairResult>& results, double deviation, const Blame& blame)
      : deviation_(deviation), typical_(blame.peers.typical) {
    find_suspects(results, blame);
    for (const PairResult& result : results) {
      if (!suspects_.contains(result.first) || !suspects_.contains(result.second)) continue;
      Suspect& first = suspects_[result.first];
      Suspect& second = suspects_[result.second];
      const double loss = (first.loss + second.loss) / 2;
      const double allowed = std::min({loss / 2, 0.6 * first.loss, 0.6 * second.loss, 0.1 + 3 * deviation});
      chances_.push_back(std::erfc((loss - allowed) / deviation / std::numbers::sqrt2) / 2);
      if (deficit_of(result) < allowed) {
        first.fast_with.push_back(result.second);
        second.fast_with.push_back(result.first);
        ++fast_count_;
      } else if (deficit_of(result) > allowed + deviation) {
        first.slow_with.push_back(result.second);
        second.slow_with.push_back(result.first);
      }
    }
  }

  /// Whether more of their pairs were fast than noise would make so.
  [[nodiscard]] bool beyond_chance() const {
    constexpr double heavy_tails = 2;
    return fast_count_ > 0 && binomial_tail(fast_count_, chances_.size(),
                                            std::min(1e-4 + heavy_tails * median(chances_), 0.5)) < 0.005;
  }

  /// Hosts that were fast together are one group. They join an earlier one that is as slow and that they
  /// never met.
  std::vector<GroupBlame> groups() {
    std::vector<GroupBlame> found;
    std::vector<double> losses;
    for (const bool alone : {false, true}) {
      for (auto& [host, suspect] : suspects_) {
        if (suspect.group >= 0 || suspect.fast_with.empty() != alone) continue;
        const std::vector<int> friends = friends_of(host);
        std::size_t group = 0;
        while (group < found.size() && !fits(friends, static_cast<int>(group), losses[group])) ++group;
        if (group == found.size()) {
          if (alone) continue;
          found.push_back({.value = speed_at(suspect.loss)});
          losses.push_back(suspect.loss);
        }
        enlist(friends, static_cast<int>(group), alone ? found[group].unsure : found[group].hosts);
      }
    }
    return found;
  }

  [[nodiscard]] bool suspects(int host) const { return suspects_.contains(host); }
  [[nodiscard]] bool in_a_group(int host) const {
    return suspects_.contains(host) && suspects_.at(host).group >= 0;
  }

 private:
  static constexpr double no_speed = 10;
  struct Suspect {
    double loss = 0;
    std::vector<int> fast_with;
    std::vector<int> slow_with;
    int group = -1;
  };

  void enlist(const std::vector<int>& hosts, int group, std::vector<int>& members) {
    for (const int host : hosts) suspects_[members.emplace_back(host)].group = group;
  }

  [[nodiscard]] double speed_at(double loss) const {
    return loss == no_speed ? 0 : typical_ * std::exp(-loss);
  }

  [[nodiscard]] double deficit_of(const PairResult& result) const {
    return result.value > 0 ? std::log(typical_ / result.value) : no_speed;
  }

  /// Being fast with its group keeps a host from being named, so any that is about as slow with outsiders
  /// counts too.
  void find_suspects(const std::vector<PairResult>& results, const Blame& blame) {
    for (const HostBlame& host : blame.hosts) suspects_[host.host];
    for (const int host : blame.doubtful) suspects_[host];
    std::map<int, std::vector<double>> deficits;
    for (const PairResult& result : results) {
      if (!suspects_.contains(result.second)) deficits[result.first].push_back(deficit_of(result));
      if (!suspects_.contains(result.first)) deficits[result.second].push_back(deficit_of(result));
    }
    std::vector<double> losses;
    for (auto& [host, suspect] : suspects_) {
      if (!deficits[host].empty()) losses.push_back(suspect.loss = median(deficits[host]));
    }
    const double usual = median(losses);
    for (const auto& [host, own] : deficits) {
      if (own.size() >= 3 && median(own) > std::max(0.6 * usual, 2.5 * deviation_))
        suspects_[host].loss = median(own);
    }
    std::erase_if(suspects_, [](const auto& entry) { return !(entry.second.loss > 0); });
  }

  [[nodiscard]] std::vector<int> friends_of(int host) const {
    std::vector<int> friends{host};
    std::set<int> seen{host};
    for (std::size_t next = 0; next < friends.size(); ++next) {
      for (const int other : suspects_.at(friends[next]).fast_with)
        if (seen.insert(other).second) friends.push_back(other);
    }
    return friends;
  }

  [[nodiscard]] bool fits(const std::vector<int>& hosts, int group, double loss) const {
    const auto is_member = [&](int other) { return suspects_.at(other).group == group; };
    std::ptrdiff_t against = 0;
    std::vector<double> own;
    for (const int host : hosts) {
      against += std::ranges::count_if(suspects_.at(host).slow_with, is_member);
      own.push_back(suspects_.at(host).loss);
    }
    return against == 0 && std::abs(median(own) - loss) < 0.25 * loss + 2 * deviation_;
  }

  double deviation_;
  double typical_;
  std::map<int, Suspect> suspects_;
  /// For each pair of suspects: that noise alone would make it look fast.
  std::vector<double> chances_;
  std::size_t fast_count_ = 0;
};

/// Whether it lost less than half as much as a pair that reached `slow`.
bool is_fast(const PairResult& result, double slow, const Blame& blame) {
  return result.value > (slow + blame.peers.typical) / 2;
}

std::map<int, double> best_by_host(const std::vector<PairResult>& results) {
  std::map<int, double> best;
  for (const PairResult& result : results)
    for (const int host : {result.first, result.second}) best[host] = std::max(best[host], result.value);
  return best;
}

bool has_two_speeds(const HostBlame& host, const std::map<int, double>& best, const Blame& blame) {
  return host.value < 0.85 * blame.peers.typical &&
         best.at(host.host) > (host.value + 3 * blame.peers.typical) / 4;
}

bool is_as_slow(const HostBlame& host, const GroupBlame& group, const Blame& blame) {
  return std::abs(host.value - group.value) < 0.3 * (blame.peers.typical - group.value);
}

/// Hosts that are slow now and then are also fast with each other at times, and that makes them no group.
/// It shows in that half of them were also fast with an outsider.
bool is_often_fast_with_others(const GroupBlame& group, const std::vector<PairResult>& results,
                               const Blame& blame, const GroupFinder& finder) {
  const std::set<int> members(group.hosts.begin(), group.hosts.end());
  // A host that was slow with an unsuspected one may be a member that was not found, and is no witness.
  std::set<int> unproven;
  for (const PairResult& result : results) {
    if (!is_fast(result, group.value, blame) && !finder.suspects(result.first) &&
        !finder.suspects(result.second))
      unproven.insert({result.first, result.second});
  }
  std::set<int> fast_outside;
  for (const PairResult& result : results) {
    for (const auto& [host, other] :
         {std::pair(result.first, result.second), {result.second, result.first}}) {
      if (members.contains(host) && !finder.suspects(other) && !unproven.contains(other) &&
          is_fast(result, group.value, blame))
        fast_outside.insert(host);
    }
  }
  return 2 * fast_outside.size() >= members.size();
}

/// Takes out the hosts that were fast with outsiders, and takes in the suspects that ran like its members.
/// Returns whether that changed it.
bool correct_members(GroupBlame& group, const std::vector<PairResult>& results, Blame& blame) {
  const std::set<int> members(group.hosts.begin(), group.hosts.end());
  std::map<int, int> fast_inside;
  std::map<int, int> fast_outside;
  std::map<int, int> slow_outside;
  for (const PairResult& result : results) {
    const bool fast = is_fast(result, group.value, blame);
    for (const auto& [host, partner] :
         {std::pair(result.first, result.second), {result.second, result.first}}) {
      const bool inside = members.contains(partner);
      fast_inside[host] += static_cast<int>(inside && fast);
      fast_outside[host] += static_cast<int>(!inside && fast);
      slow_outside[host] += static_cast<int>(!inside && !fast);
    }
  }
  const auto is_alike = [&](const HostBlame& host) {
    return is_as_slow(host, group, blame) && slow_outside[host.host] > fast_outside[host.host];
  };
  const bool is_contradicted =
      std::erase_if(group.hosts,
                    [&](int host) {
                      return fast_outside[host] > 1 && fast_outside[host] > 2 * slow_outside[host];
                    }) > 0 ||
      std::ranges::any_of(
          blame.hosts, [&](const HostBlame& host) { return is_alike(host) && fast_inside[host.host] > 0; });
  if (!is_contradicted) return false;
  for (const HostBlame& host : blame.hosts)
    if (is_alike(host)) (fast_inside[host.host] > 0 ? group.hosts : group.unsure).push_back(host.host);
  std::erase_if(blame.hosts, is_alike);
  return true;
}

/// Where the fabric has a loss, a host that is fast with some and slow with others may only be on another
/// leaf than the topology says. It is to be tested again, and not repaired.
void doubt_hosts_with_two_speeds(const std::vector<PairResult>& results, Blame& blame) {
  std::set<int> named;
  for (const HostBlame& host : blame.hosts) named.insert(host.host);
  const auto unexplained = std::ranges::count_if(results, [&](const PairResult& result) {
    return result.value < 0.85 * blame.peers.typical && !named.contains(result.first) &&
           !named.contains(result.second);
  });
  if (blame.fabric.empty() && blame.groups.empty() && 20 * unexplained < std::ssize(results)) return;
  const std::map<int, double> best = best_by_host(results);
  for (HostBlame& host : blame.hosts)
    if (host.failed == 0 && has_two_speeds(host, best, blame)) host.confidence = Confidence::low;
}

/// Then the layout is right, and it is the spine that divides the hosts.
bool only_crossings_are_slow(const std::vector<PairResult>& results, const LeafMap& layout) {
  std::vector<double> within;
  std::vector<double> across;
  for (const PairResult& result : results)
    (layout.share_a_leaf(result.first, result.second) ? within : across).push_back(result.value);
  if (within.empty() || across.empty() || median(across) > 0.85 * median(within)) return false;
  const double halfway = (median(within) + median(across)) / 2;
  return 20 * std::ranges::count_if(across, [&](double value) { return value > halfway; }) <
         std::ssize(across);
}

}  // namespace

void find_groups(const std::vector<PairResult>& results, double deviation, Blame& blame) {
  if (blame.hosts.empty() && blame.doubtful.empty()) return;
  GroupFinder finder(results, deviation, blame);
  if (!finder.beyond_chance()) return;
  std::vector<GroupBlame> groups = finder.groups();
  if (std::ranges::any_of(groups, [&](const GroupBlame& group) {
        return group.value >= blame.peers.cut || is_often_fast_with_others(group, results, blame, finder);
      }))
    return;
  blame.groups = std::move(groups);
  std::erase_if(blame.links, [&](const LinkBlame& link) {
    return finder.in_a_group(link.first) || finder.in_a_group(link.second);
  });
  std::erase_if(blame.hosts, [&](const HostBlame& host) { return finder.in_a_group(host.host); });
  // A host that is fast with some, and as slow as a group with others, is a member of it or met its members.
  const std::map<int, double> best = best_by_host(results);
  for (GroupBlame& group : blame.groups) {
    std::erase_if(blame.hosts, [&](const HostBlame& host) {
      const bool is_alike =
          host.failed == 0 && is_as_slow(host, group, blame) && has_two_speeds(host, best, blame);
      if (is_alike && !std::ranges::all_of(host.cleared, [&](int other) { return finder.in_a_group(other); }))
        group.unsure.push_back(host.host);
      return is_alike;
    });
  }
}

void correct_layout(const std::vector<PairResult>& results, double deviation, const LeafMap& layout,
                    Blame& blame) {
  Blame regrouped = blame;
  find_groups(results, deviation, regrouped);
  const auto is_suspect = [&](int host) {
    return std::ranges::count(blame.hosts, host, &HostBlame::host) +
               std::ranges::count(blame.doubtful, host) >
           0;
  };
  if (!only_crossings_are_slow(results, layout) &&
      std::ranges::any_of(regrouped.groups, [&](const GroupBlame& group) {
        return std::ranges::any_of(group.hosts, is_suspect);
      }))
    blame = std::move(regrouped);
  for (GroupBlame& group : blame.groups) {
    correct_members(group, results, blame);
    std::map<int, std::size_t> counts;
    for (const int host : group.hosts)
      if (2 * ++counts[layout.leaf_of(host)] > group.hosts.size()) group.leaf = layout.leaf_of(host);
  }
  std::erase_if(blame.fabric, [&](const FabricBlame& part) {
    if (part.kind != PartKind::leaf && part.kind != PartKind::uplinks) return false;
    // A few slow pairs can put a loss on a part that most pairs pass at full speed.
    if (std::ranges::count(blame.groups, part.index, &GroupBlame::leaf) > 0 ||
        part.value > 0.98 * blame.peers.typical)
      return true;
    GroupBlame behind{.value = part.value, .leaf = part.index};
    for (int host = 0; host < std::ssize(layout.leaves); ++host)
      if (layout.leaf_of(host) == part.index) behind.hosts.push_back(host);
    if (part.kind == PartKind::leaf || !correct_members(behind, results, blame) || behind.hosts.empty())
      return false;
    blame.groups.push_back(behind);
    return true;
  });
  doubt_hosts_with_two_speeds(results, blame);
}

}  // namespace shakedown
