#pragma once

#include "analysis/model/diagnosis.h"

namespace shakedown {

struct HostVerdict {
  std::string name;
  Verdict status = Verdict::pass;
  Action action = Action::accept;
  /// Failures first. None for a pass.
  Messages reasons;
  /// By part, with a skip for whatever is incomplete.
  std::map<Area, Status> areas;
};

struct Tally {
  std::size_t done = 0;
  std::size_t wanted = 0;
};

/// How much of the scope has a judged result. Rails, directions and items are of the host with the fewest.
struct Coverage {
  Tally hosts;
  std::optional<Tally> pairs;
  std::optional<Tally> rails;
  std::optional<Tally> directions;
  std::optional<Tally> items;
};

/// What follows from the faults and the gaps.
struct Decision {
  Verdict verdict = Verdict::incomplete;
  /// Every host that any input names, less those that were left out.
  std::vector<HostVerdict> hosts;
  Coverage coverage;
  /// What went wrong outside any one case, and what keeps the verdict from being complete.
  Messages failures;
  Messages missing;
  /// The hosts that fail or have a fault in them.
  Strings exclude;
};

/// The outcome of all stages. Nothing changes it once `assess` has put it together.
struct Report : Judgement, Diagnosis, Decision {
  /// The verdict, and for a PASS how deep it went: "PASS (quick: 20 s of stress; kernel log not read)".
  [[nodiscard]] Message headline() const;
  /// Of all hosts, those that were left out included.
  [[nodiscard]] double share_passing() const;
  [[nodiscard]] bool enough_hosts_pass() const { return share_passing() >= profile->hosts_passing - 1e-12; }
};

}  // namespace shakedown
