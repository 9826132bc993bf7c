#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

namespace shakedown {

/// Indices of the hosts that run a case together.
using HostGroup = std::vector<int>;
/// Disjoint groups that run at the same time.
using Round = std::vector<HostGroup>;

/// How a shape is laid over the allocation.
struct Tiling {
  /// Which of each host's ranks take part.
  std::vector<int> slots;
  std::vector<Round> rounds;
  /// An upper bound on further rounds, chosen from the results while the job runs.
  std::size_t spare_rounds = 0;
  /// Unless it is 0, the ranks of each HostGroup are dealt into groups of so many, which run side by side.
  int members = 0;
  /// How far apart a group's members are among those ranks.
  int stride = 1;

  /// How many groups each HostGroup of a round makes. With `members`, they are all of one size.
  [[nodiscard]] std::size_t parts_in(const Round& round) const {
    return members == 0 || round.empty() ? 1
                                         : round[0].size() * slots.size() / static_cast<std::size_t>(members);
  }
  [[nodiscard]] std::size_t groups_in(const Round& round) const { return round.size() * parts_in(round); }
  /// How many groups of a shape are at work on one host.
  [[nodiscard]] int sharers(int gpus_per_node) const {
    return members == 0 ? 1 : static_cast<int>(slots.size()) / gpus_per_node;
  }
};

/// Which group the rank at `place` is in, when ranks are dealt as a Tiling deals them.
inline int group_dealt(int place, int members, int stride) {
  return place / (members * stride) * stride + place % stride;
}
/// The place of one of a group's members.
inline int place_dealt(int group, int member, int members, int stride) {
  return (group / stride * members + member) * stride + group % stride;
}

/// In a list of node or GPU counts: as many as the job has.
inline constexpr int all_available = -1;

/// "1,2,all".
std::vector<int> parse_counts(const std::string& text);
/// Largest first. With none `wanted`, those of `usual` that fit, and all.
std::set<int, std::greater<>> resolve_counts(const std::vector<int>& wanted, std::vector<int> usual,
                                             int available);

/// Rounds in which every one of `hosts` takes part in a group of `nodes` neighbours and, where the allocation
/// has room for two groups, in a group of distant hosts too. Neighbours alone would leave the spine untested.
std::vector<Round> tile_hosts(int hosts, int nodes);

/// The same where NVLink joins each of `domains`: groups within a domain, if they fit, and groups across
/// domains.
std::vector<Round> tile_domains(const std::vector<HostGroup>& domains, int nodes);

/// Every pair of hosts once, in `hosts - 1` rounds, or `hosts` rounds for an odd count.
std::vector<Round> all_pairs(int hosts);

}  // namespace shakedown
