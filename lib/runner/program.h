#pragma once

#include "lib/cluster/launch_check.h"
#include "lib/core/error.h"
#include "lib/core/flags/options.h"
#include "lib/results/recorded_run.h"
#include "lib/runner/run_options.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

using Trials = std::vector<const Trial*>;
using GpuFinder = void (*)(Host& host);

/// What a progress line says of a round.
struct Headline {
  /// The worst group's best figure, and the largest size that was measured.
  struct Figure {
    Test test;
    double value = unknown;
    std::uint64_t bytes = 0;
  };

  std::string text;
  std::vector<Figure> figures;
  /// It counted something of which there should be none.
  bool amiss = false;
};

/// What a measuring program adds to the shared runner. A program of checks is made by `check_program`.
struct Program {
  Required<const char*> name;
  Introduction introduction;

  // These serve rank 0.
  /// Its own flags, which are also the keys of its --config file.
  Options options;
  /// Where its built-in sweeps lie under configs/sweeps.
  std::string sweep_folder = name.value;
  /// Reads a --config file that holds more than the flags. Flags are applied afterwards, and win.
  std::function<void(const Setting&)> configure;
  /// Those that are not built in.
  std::function<Tests()> metrics;
  Required<std::function<GpuUse()>> gpu_use;
  /// Whether, started with no launcher, it becomes one rank for each GPU of the machine. Sees only the flags.
  std::function<bool()> spreads_when_bare = [] { return false; };
  /// Takes the launch over before MPI starts, if the flags ask for something other than a run.
  std::function<std::optional<ExitCode>(const RunOptions&, const Strings& arguments)> instead;
  /// Whether a plan in which every case is skipped still leaves a results file that says why.
  bool records_skips = false;
  /// The same choices and cluster must give the same plan, or --resume will refuse.
  Required<std::function<Plan(const Cluster&)>> plan;
  /// The groups of ranks for one of a tiling's spare rounds, from the results so far; none to end the block.
  std::function<std::vector<std::vector<int>>(const RecordedRun&, const Block&, std::size_t round)>
      spare_round;
  /// What one rank's job needs beyond the case's parameters, such as the names of its own devices.
  std::function<Json(const Manifest&, const Case&, int rank)> own_parameters;
  /// A few words for the listing of the plan.
  Required<std::function<std::string(const Case&)>> describe;
  /// From the whole trials of a round.
  Required<std::function<Headline(const Case&, const Trials&)>> summarize;

  // These serve workers.
  /// Adds the visible GPUs and the libraries' versions. Throws, with the reason, if no GPU can be used.
  Required<GpuFinder> find_gpus;
  /// The inventory is read from the /sys and /proc under it.
  Path root = "/";
  /// Each worker has its own copy, which serves all its jobs and may keep state between them.
  Required<JobHandler> job_handler;
};

/// The whole of a measuring program's `main`, for supervisors and workers alike.
int run_program(const Program& program, int argc, char** argv);

/// The end of a summary of several trials.
inline std::string worst_of(const Trials& trials) {
  return trials.size() > 1 ? fmt::format(", worst of {}", trials.size()) : "";
}

}  // namespace shakedown
