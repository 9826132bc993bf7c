#pragma once

#include <string>

#include "lib/cluster/cluster.h"
#include "lib/cluster/launch_check.h"
#include "lib/core/error.h"
#include "lib/core/options.h"
#include "lib/plan/plan.h"
#include "lib/results/ledger.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// What a measuring program adds to the shared runner.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;

  // These run on rank 0.

  /// Its own flags, which are also the keys of its --config file.
  virtual Options options() = 0;
  /// Where its built-in sweeps lie under configs/sweeps.
  [[nodiscard]] virtual std::string sweep_folder() const { return name(); }
  /// Reads a --config file. Flags are applied afterwards, and win.
  virtual void configure(const Setting& config) { apply_settings(config, options()); }
  [[nodiscard]] virtual GpuUse gpu_use() const = 0;
  /// Whether, started with no launcher, it becomes one rank for each GPU of the machine. Sees only the flags.
  [[nodiscard]] virtual bool spreads_when_bare() const { return false; }
  /// Whether a plan in which every case is skipped still leaves a results file that says why.
  [[nodiscard]] virtual bool records_skips() const { return false; }
  /// The same choices and cluster must give the same plan, or --resume will refuse.
  [[nodiscard]] virtual Plan plan(const Cluster& cluster) const = 0;
  /// The groups of ranks for one of a tiling's spare rounds, from the results so far; none to end the block.
  [[nodiscard]] virtual std::vector<std::vector<int>> spare_round(const Ledger& /*ledger*/,
                                                                  const Block& /*block*/,
                                                                  std::size_t /*round*/) const {
    return {};
  }
  /// What one rank's job needs beyond the case's parameters, such as the names of its own devices.
  [[nodiscard]] virtual Json own_parameters(const Manifest& /*manifest*/, const Case& /*planned*/,
                                            int /*rank*/) const {
    return {};
  }
  /// A few words for the listing of the plan.
  [[nodiscard]] virtual std::string describe(const Case& planned) const = 0;
  /// A few words for the progress line of a round, from its whole trials.
  [[nodiscard]] virtual std::string summarize(const Case& planned,
                                              const std::vector<const Trial*>& trials) const = 0;

  // These run in workers.

  /// Adds the visible GPUs and the libraries' versions. Throws, with the reason, if no GPU can be used.
  virtual void find_gpus(Host& host) const = 0;
  /// One handler serves all the jobs of a worker, and may keep state between them.
  [[nodiscard]] virtual JobHandler job_handler() const = 0;
};

/// The whole of a measuring program's `main`, for supervisors and workers alike.
int run_program(Program& program, int argc, char** argv);

}  // namespace shakedown
