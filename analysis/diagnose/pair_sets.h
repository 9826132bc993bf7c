#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/report.h"
#include "lib/plan/blame.h"

namespace shakedown {

/// Measurements of pairs of hosts that were made alike, and so can be compared with each other.
struct PairSet {
  /// "alltoall 2x8".
  std::string subject;
  std::vector<PairResult> pairs;
  /// The group behind each pair.
  std::vector<const Group*> groups;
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
  bool rehearsal = false;

  [[nodiscard]] const std::string& host(int number) const {
    return hosts.at(static_cast<std::size_t>(number));
  }
};

std::vector<PairSet> gather_pairs(const Report& report);

}  // namespace shakedown
