#pragma once

#include <optional>
#include <string>

#include "analysis/model/judgement.h"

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
  /// As `FabricFigures::unstated_ratio`.
  double unstated_ratio = unknown;
};

/// `options`, with what accept stored among the inputs where they say nothing themselves.
JudgeOptions with_stored_choices(JudgeOptions options, const Inputs& inputs);

/// Chooses the profile, and judges every result and run by itself.
Judgement judge(const Inputs& inputs, JudgeOptions options, const std::vector<Baseline>& baselines = {});

/// One result for each case of `runs`, by the profiles that `judgement` has chosen.
std::vector<Result> judge_cases(const std::vector<Run>& runs, const Judgement& judgement,
                                JudgeOptions options);

/// Of a judgement that has its results.
Depth depth_of(const Judgement& judgement, const JudgeOptions& options);
/// "RDMA, collectives and nodes".
Message list_of(const std::set<Area>& areas);

/// Marks the skips of node_check that nothing requires, and gives each node a status for each item.
void judge_suites(Judgement& judgement);

/// Those that accept could not measure, and has not measured since.
std::set<std::string> absent_hosts(const Inputs& inputs);

/// Adds a gap for the hosts that were expected and have no result.
void check_expected_hosts(Judgement& judgement);

/// Adds a gap for a machine that has two names, and for a name that two machines have.
void check_identities(Judgement& judgement);
/// Adds a gap for a topology that is cut off or contradicts itself, and says which hosts it lacks.
void check_topology(Judgement& judgement);

/// A profile that requires every case of a known-good run to come within `tolerance` of it. Throws if any
/// case failed, is unfinished or collapses, since the profile would then accept that fault.
Profile derive_profile(const Inputs& inputs, const std::string& name, double tolerance);

}  // namespace shakedown
