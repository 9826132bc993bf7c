#pragma once

#include "analysis/model/judgement.h"

// What is broken, and why results fell short. It points into the Judgement that it was made from.

namespace shakedown {

/// Who must act.
enum class Party { site, network_vendor, hardware_vendor };
Message name_of(Party party);

/// One reason why a fault keeps one host from passing.
struct Hold {
  HostId host = 0;
  Verdict status = Verdict::incomplete;
  Message reason;
  std::optional<Area> area;
};

/// One broken part. Every status, cause, list of hosts, letter and metric follows from these and the gaps.
struct Fault {
  Location where;
  Message summary;
  /// The same in a few words, for a table.
  Message brief;
  Action action = Action::retest;
  Party party = Party::site;
  Confidence confidence = Confidence::low;
  Message next_step;
  /// What it makes of the cluster. A pass if it concerns only hosts that were left out.
  Verdict verdict = Verdict::pass;
  /// The worst first.
  std::vector<Evidence> evidence;
  /// By their place among the findings, the one that says most first.
  std::vector<std::size_t> findings;
  std::vector<Hold> holds;
  /// Those that it holds back, in natural order.
  Strings hosts;

  /// A host that only stands behind the part, or ran with it, needs no more than a retest.
  [[nodiscard]] Action action_for(const std::string& host) const;
};

/// Why one result fell short.
struct Causes {
  /// In order.
  Messages likely;
  Message next_step;
  /// The first is a fault's part, and no guess.
  bool located = false;
};

/// Pairs under one leaf beside pairs across the spine, in the case where they differ most.
struct SpineFigures {
  std::string subject;
  double within_gb_s = unknown;
  double across_gb_s = unknown;

  [[nodiscard]] double ratio() const { return within_gb_s / across_gb_s; }
};

/// What the measurements show of the switches.
struct FabricFigures {
  std::optional<SpineFigures> spine;
  /// What crossed the spine one way, in a round in which nearly every host sent across it.
  double bisection_gb_s = unknown;
  /// The spine is this many times too thin, as a design may be, and no profile says whether this one is.
  double unstated_ratio = unknown;
};

/// One figure of a host that has drifted, in each earlier run and now.
struct Trend {
  std::string host;
  Message subject;
  std::string unit;
  /// By run; unknown where it was not measured.
  std::vector<double> values;
};

/// How much slower than the others one host must be in a case, for this run to show it nine times in ten.
struct SmallestLoss {
  CaseKey key;
  /// Rounded up to a whole per cent.
  double share = unknown;
};

struct Diagnosis {
  /// The worst first, and none that is a guess above one that is located.
  std::vector<Fault> faults;
  /// Causes come before what they may have caused.
  std::vector<Finding> findings;
  FabricFigures fabric;
  std::vector<Trend> trends;
  std::vector<SmallestLoss> smallest_losses;
  /// By place among the faults.
  std::map<const Group*, std::size_t> fault_places;
  std::map<const Result*, Causes> causes;

  /// The one that the group is evidence of; null if none.
  [[nodiscard]] const Fault* fault_of(const Group& group) const;
  /// None for a result that did not fall short.
  [[nodiscard]] const Causes& causes_of(const Result& result) const;
};

}  // namespace shakedown
