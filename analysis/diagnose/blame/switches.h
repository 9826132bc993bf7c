#pragma once

#include "analysis/diagnose/blame/pair_sets.h"
#include "analysis/diagnose/findings.h"

namespace shakedown {

/// "a loss of 21% ± 2%".
Message describe_loss(const Loss& loss);

/// Puts what the model blames between the hosts into findings: suspect_switch, suspect_cable, oversubscribed,
/// and suspect_link for groups of hosts. Keeps the slow paths too.
class SwitchSuspects {
 public:
  SwitchSuspects(const Judgement& judgement, Findings& found)
      : judgement_(judgement), found_(found), topology_(judgement.inputs->wiring.best()) {}

  /// RDMA's sets must come first, since they tell which of a rack's leaves it is.
  void add(const PairSet& set, const Blame& blame);

 private:
  void add_leaf(const PairSet& set, const Blame& blame, const FabricBlame& part, int leaf,
                const std::vector<int>& behind, const Message& remark = "");
  void add_pod(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_cable(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_spine(const PairSet& set, const Blame& blame, const FabricBlame& part);
  void add_groups(const PairSet& set, const Blame& blame);

  void add_islands(const PairSet& set, const Blame& blame);
  /// `finding` has its location and its loss.
  void suspect(const PairSet& set, const Blame& blame, Finding finding, const std::vector<int>& behind,
               bool on_the_way_out);

  const Judgement& judgement_;
  Findings& found_;
  const Topology& topology_;
  /// By rack: the leaves that RDMA has shown to be at fault.
  std::map<int, std::set<int>> narrowed_;
};

}  // namespace shakedown
