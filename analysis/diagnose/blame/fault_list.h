#pragma once

#include <deque>

#include "analysis/diagnose/blame/culprits.h"

namespace shakedown {

/// A fault whose evidence is still being gathered.
struct OpenFault : Fault {
  /// The strongest action that failed results and recorded facts call for, and the strongest that is only
  /// inferred. The second counts only where there is no first.
  Action by_facts = Action::accept;
  Action by_inference = Action::accept;

  void hold(HostId host, Verdict status, const Message& reason,
            const std::optional<Area>& area = std::nullopt) {
    holds.push_back({host, status, reason, area});
  }
  void call_for(Action wanted, bool is_a_fact) {
    Action& strongest = is_a_fact ? by_facts : by_inference;
    strongest = std::max(strongest, wanted);
  }
  /// Leaves nothing in `other`.
  void take_over(OpenFault& other);
};

/// One fault for each location.
class FaultList {
 public:
  /// Made on first use. Those that come to hold no host are dropped in the end.
  OpenFault& at(const Location& where);
  /// Null if it has not been made.
  [[nodiscard]] OpenFault* find(const Location& where) const;
  /// As `at`, with a group added to its evidence.
  OpenFault& add_evidence(const Location& where, const Evidence& evidence);
  /// The first that has the group as evidence; null if none.
  [[nodiscard]] OpenFault* owner_of(const Group& group) const;

  std::deque<OpenFault> all;

 private:
  std::map<Location, OpenFault*> by_location_;
  std::map<const Group*, OpenFault*> owners_;
};

/// The GPU or port of one of its hosts that a group is a figure of, or else that host.
Location part_measured(const GroupRef& ref, const End& end, const HostIndex& hosts);

/// Gives each group that crashed or missed a limit to the part that explains it. A group that nothing
/// explains counts against all its hosts.
void add_misses(const Judgement& judgement, const FabricEvidence& fabric, const Culprits& culprits,
                FaultList& faults);

/// Blames the fewest parts within each host: one port for the slow collectives that it explains, and the host
/// for what many of its GPUs or ports have alike.
void merge_within_hosts(FaultList& faults);

/// Makes one fault of the hosts of a rack that are slow in the same test, where chance would hardly have put
/// them together.
void merge_within_racks(FaultList& faults, const Racks& racks, const HostIndex& hosts);
/// Gives such a fault its words and its party, once its evidence is in order.
void describe_rack_fault(Fault& fault);

}  // namespace shakedown
