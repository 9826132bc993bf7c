#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "analysis/model/run.h"

namespace shakedown {

/// Something between the hosts that slows their groups, so that no host need be blamed for those.
struct FabricFault {
  Message name;
  /// The hosts behind it. They cannot pass until it is mended.
  std::set<std::string> hosts;
  /// It slows only a group that has other hosts too.
  bool on_the_way_out = false;
  /// Empty if it was found in collectives.
  std::string rail;
  /// The share of the speed that is left.
  double left = 1;
};

/// Pairs under one leaf beside pairs across the spine, in the case where they differ most.
struct SpineFigures {
  std::string subject;
  double within_gb_s = unknown;
  double across_gb_s = unknown;

  [[nodiscard]] double ratio() const { return within_gb_s / across_gb_s; }
};

/// What the measurements show of the switches.
class FabricEvidence {
 public:
  /// `groups` are slowed by it too, whichever hosts they have.
  void add(FabricFault fault, const std::vector<const Group*>& groups = {});
  /// The worst that the group ran through; null if none.
  [[nodiscard]] const FabricFault* fault_behind(const Measurement& measurement, const Group& group) const;

  std::optional<SpineFigures> spine;
  /// What crossed the spine one way, in a round in which nearly every host sent across it.
  double bisection_gb_s = unknown;
  /// The spine is this many times too thin, as a design may be, and no profile says whether this one is.
  double unstated_ratio = unknown;

 private:
  std::vector<FabricFault> faults_;
  std::map<std::string, std::vector<std::size_t>> by_host_;
  std::multimap<const Group*, std::size_t> by_group_;
  /// So that a fault that many cases show is kept once: by name, first host and rail.
  std::map<std::tuple<Message, std::string, std::string>, std::size_t> places_;
};

}  // namespace shakedown
