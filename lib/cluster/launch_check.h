#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/cluster/absence.h"
#include "lib/cluster/cluster.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {

/// What one rank found where it was started.
struct ProbeReport {
  /// The lowest rank that shares its memory.
  int machine_leader = 0;
  std::string launch_cpus;
  /// `gpus` are those this rank can see. Only a machine's leader fills in the ports and most facts.
  Host host;
  /// Why it sees no GPU.
  std::string gpu_problem;
};

SHAKEDOWN_DECLARE_JSON(ProbeReport);

enum class GpuUse {
  none,
  /// Ranks take the GPUs that there are. Hosts may differ, and a rank may go without.
  if_present,
  one_each,
};

struct LaunchWishes {
  GpuUse gpus = GpuUse::one_each;
  std::optional<Shape> rehearsal;
  /// GPU indices; overrides the choice by rails.
  std::vector<int> gpu_order;
};

/// Gives every rank a host and a GPU. Throws if the launch could not give a meaningful result.
Cluster check_launch(const std::vector<ProbeReport>& probes, const LaunchWishes& wishes);

/// The hosts for which `check_launch` would refuse the launch, unless that is all of them.
std::vector<Absence> unfit_hosts(const std::vector<ProbeReport>& probes, const LaunchWishes& wishes);

/// A complaint if the launcher started several tasks that MPI does not see as one job. Without `world_size`,
/// before MPI starts, it catches only what would make MPI itself abort.
std::optional<std::string> launcher_mismatch(const Environment& environment, std::optional<int> world_size);

/// Throws unless `now` has the hosts, ranks and GPUs of `before`.
void require_same_hardware(const Cluster& before, const Cluster& now);

}  // namespace shakedown
