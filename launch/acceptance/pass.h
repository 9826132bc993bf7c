#pragma once

#include "analysis/model/report.h"
#include "launch/acceptance/plan.h"
#include "launch/acceptance/run_folder.h"

namespace shakedown {

/// All that one call works with.
struct Session {
  const Request& request;
  const Launcher& launcher;
  RunFolder& folder;

  /// The launcher's command, which sends the other hosts to the run folder.
  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each, const Strings& program) const;
};

/// The first pass over a cluster, or a retest.
struct Pass {
  /// Its place among the record's attempts.
  std::size_t attempt = 0;
  /// Their addresses.
  Strings hosts;
  Stages stages;
};

/// The folder's results, and the report on them, which points into those.
struct Assessment {
  /// Unless `leaves_out`, it is of all hosts, whichever the record leaves out.
  explicit Assessment(bool leaves_out = true);
  Inputs inputs;
  Report report;
};

/// What a host must have for these stages.
HostNeeds needs_of(const Stages& stages, const AcceptOptions& options);

/// Runs the stages that have not finished, and says whether a further call would have nothing to do. A host
/// that cannot take part is noted in the record, and the others go on without it.
bool measure(const Session& session, Pass pass);

/// Keeps the topology among the results: the user's, or else what the InfiniBand tools and Slurm show. That
/// is done once for a folder, since the plans follow it. Returns the flags that pass it to a program.
std::string capture_topology(const Session& session, const Strings& hosts);

/// The hosts that can be a retest's partners: those that passed, and then those that only lack something.
Strings partners_in(const Report& report);

/// What closes the open faults and gaps of the hosts of these names. Partners come from `available`, which
/// are names too.
Pass plan_retest(const RunFolder& folder, const Report& report, const Strings& retested,
                 const Strings& available);

/// The cases that a faulty host spoilt, for the other hosts. No stages if none of those lacks anything.
Pass plan_repeat(const RunFolder& folder, const Report& report);

}  // namespace shakedown
