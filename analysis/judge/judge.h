#pragma once

#include <optional>
#include <string>

#include "analysis/model/report.h"

namespace shakedown {

struct JudgeOptions {
  std::string profile;
  std::optional<Rails> rails;
  /// Require every part of the profile, and not only those of the programs whose results were given.
  bool complete = false;
  /// How many nodes NVLink joins into one domain.
  std::optional<int> domain_nodes;
  /// Require only the items of node_check that its gate runs.
  bool gate = false;
  /// Hosts to leave out of the verdict. Their results still speak for and against their partners.
  Strings without;

  // These two come from the inputs, and not from the user.
  const Topology* topology = nullptr;
  /// As `FabricEvidence::unstated_ratio`.
  double unstated_ratio = unknown;
};

/// Chooses the profile, and judges every result and run by itself. `assess` makes the verdict of that.
Report judge(const Inputs& inputs, JudgeOptions options);

/// One result for each case, with no verdict.
std::vector<Result> judge_cases(const Inputs& inputs, const std::optional<Profile>& profile,
                                const JudgeOptions& options);

/// Of a report that has its results.
Depth depth_of(const Report& report, const JudgeOptions& options);
/// "RDMA, collectives and nodes".
Message list_of(const std::set<Area>& areas);

/// Marks the skips of node_check that nothing requires, and gives each node a status for each item.
void judge_suites(Report& report);

/// A profile that requires every case of a known-good run to come within `tolerance` of it. Throws if any
/// case failed, is unfinished or collapses, since the profile would then accept that fault.
Profile derive_profile(const Inputs& inputs, const std::string& name, double tolerance);

}  // namespace shakedown
