#pragma once

#include "analysis/diagnose/blame/pair_sets.h"

namespace shakedown {

/// "a loss of 21% ± 2%".
Message describe_loss(const Loss& loss);

/// Puts what the model blames between the hosts into findings: suspect_switch, suspect_cable, oversubscribed,
/// and suspect_link for groups of hosts. Keeps the report's `fabric` too.
class SwitchSuspects {
 public:
  explicit SwitchSuspects(Report& report) : report_(report), topology_(report.inputs->wiring.best()) {}

  /// RDMA's sets must come first, since they tell which of a rack's leaves it is.
  void add(const PairSet& set, const Blame& blame);

 private:
  void add_leaf(const PairSet& set, const Blame& blame, const FabricBlame& part, int leaf);
  void add_pod(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_cable(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_spine(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_groups(const PairSet& set, const Blame& blame);

  void suspect(const PairSet& set, Finding finding, const Strings& behind, bool on_the_way_out);

  Report& report_;
  const Topology& topology_;
  /// By rack: the leaves that RDMA has shown to be at fault.
  std::map<int, std::set<int>> narrowed_;
};

}  // namespace shakedown
