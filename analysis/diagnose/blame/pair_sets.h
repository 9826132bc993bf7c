#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/judgement.h"
#include "lib/plan/blame.h"

namespace shakedown {

/// Measurements of pairs of hosts that were made alike, and so can be compared with each other.
struct PairSet {
  /// "alltoall 2x8".
  std::string subject;
  Shape shape;
  std::vector<PairResult> pairs;
  /// The group behind each pair.
  std::vector<GroupRef> groups;
  /// By host, the places of its pairs.
  std::vector<std::vector<std::size_t>> pairs_of;
  /// By host, the partners with which it failed for a wrong value.
  std::map<int, std::set<int>> wrong_with;
  /// What the host numbers stand for.
  Strings hosts;
  std::map<std::string, int> numbers;
  /// From the round that narrows a suspect to its GPU and rail.
  bool narrowing = false;
  /// Each pair was a launch of its own, so one slow figure is not a passing disturbance of a shared round.
  bool separate_runs = false;
  /// A pair missed a limit of the profile.
  bool missed_limit = false;
  /// Its speeds are those of a network, and no limit judged some of them.
  bool unjudged = false;
  /// A part that loses this share keeps its hosts from passing.
  double blocking_loss = unknown;
  bool rehearsal = false;
  /// For an RDMA test: the rail. A collective uses all.
  std::string rail;
  /// Its leaves are indices of switches. For a collective, the first of a rack stands for the rest.
  LeafMap layout;
  /// What crosses a host's ports for each GB/s of a figure; unknown off real hardware.
  double wire_share = unknown;

  [[nodiscard]] const std::string& host(int number) const {
    return hosts.at(static_cast<std::size_t>(number));
  }
  [[nodiscard]] bool blocks(double loss) const { return loss >= blocking_loss; }
  /// Those of the pairs of `some` hosts that show a good part of such a `loss` from `level`.
  [[nodiscard]] std::vector<Evidence> slow_pairs(const std::vector<int>& some, double level,
                                                 double loss) const;
  [[nodiscard]] Strings names_of(const std::vector<int>& some) const {
    Strings names;
    for (const int number : some) names.push_back(host(number));
    return names;
  }
};

/// Those of the collectives.
std::vector<PairSet> gather_pairs(const Judgement& judgement);

/// Those of the RDMA bandwidths, a set for each rail. None without a topology.
std::vector<PairSet> gather_rail_pairs(const Judgement& judgement);

}  // namespace shakedown
