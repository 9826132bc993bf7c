#pragma once

#include "analysis/model/diagnosis.h"

namespace shakedown {

/// Something between the hosts that slows their groups, so that no host need be blamed for those.
struct SlowPath {
  /// Its hosts are those behind it. A spine has one of these for each leaf.
  Location where;
  /// It slows only a group that has other hosts too.
  bool on_the_way_out = false;
  /// Empty if it was found in collectives.
  std::string rail;
  /// The share of the speed that is left.
  double left = 1;
};

class FabricEvidence : public FabricFigures {
 public:
  /// `groups` are slowed by it too, whichever hosts they have.
  void add(SlowPath path, const std::vector<const Group*>& groups = {});
  /// Those that the group ran through, the worst first.
  [[nodiscard]] std::vector<const SlowPath*> paths_of(const GroupRef& ref) const;
  /// The share of the speed that the worst of those leaves; 1 if there is none, or if it leaves nothing.
  [[nodiscard]] double share_left(const GroupRef& ref) const;

 private:
  std::vector<SlowPath> paths_;
  std::map<std::string, std::vector<std::size_t>> by_host_;
  std::multimap<const Group*, std::size_t> by_group_;
  /// So that a path that many cases show is kept once: by part, first host and rail.
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> places_;
};

}  // namespace shakedown
