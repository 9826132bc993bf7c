#pragma once

#include "bench/collectives/backend.h"
#include "lib/device/devices.h"
#include "lib/model/training_job.h"
#include "lib/runner/program.h"

namespace shakedown {

/// What the user asked of the matrix. Whatever is empty takes a default that depends on the cluster.
struct Sweep {
  Backend backend = Backend::nccl;
  Strings collectives;
  std::vector<int> nodes;
  std::vector<int> gpus;
  std::vector<bool> pxn;
  /// Whether NVLink between nodes is on. Off adds a variant, in which the network carries their traffic.
  std::vector<bool> mnnvl;
  /// Beside the PXN variants.
  std::vector<Variant> variants;
  bool every_variant = false;
  bool locate = false;
  bool all_pairs = false;
  bool rail_aligned = false;
  bool tune = false;
  /// In place of the matrix. `layout` changes its degrees.
  std::optional<TrainingJob> workload;
  std::string layout;
  std::optional<std::uint64_t> min_bytes;
  std::optional<std::uint64_t> max_bytes;
  std::optional<std::uint64_t> factor;
  std::vector<std::uint64_t> also_sizes;
  /// Large shapes may go beyond `max_bytes`.
  bool grow = false;
  std::optional<bool> settle;
  /// All but the sizes.
  MeasureSettings settings;

  /// Bound to this object.
  Options options();
  void configure(const Setting& config);
};

/// Expands a sweep for a cluster. The largest shape of each variant comes first: it matters most if time runs
/// out, and it starts every worker at once.
Plan plan_matrix(const Sweep& sweep, const Cluster& cluster);

/// One shape with the site's settings, then with each that is worth trying here. Spare rounds then repeat the
/// best of those and the site's, twice each.
Plan plan_tuning(Sweep sweep, const Cluster& cluster);
/// The groups of ranks for such a spare round; none unless its settings are to be repeated.
std::vector<std::vector<int>> tuning_round(const RecordedRun& recorded, const Block& block);

/// Each pattern of the sweep's workload with all its groups at once, then all patterns at once, then pairs of
/// hosts.
Plan plan_workload(const Sweep& sweep, const Cluster& cluster);
/// "tensor=4,pipeline=2".
void apply_layout(const std::string& text, TrainingJob::Parallel& parallel);

/// The groups of ranks for a spare round of --locate or --all-pairs; none if the search is over. It looks
/// only at earlier rounds, so a resumed run makes the same choices.
std::vector<std::vector<int>> search_round(const RecordedRun& recorded, const Block& block,
                                           std::size_t round);

Program matrix_program(BackendMaker make_backend = SHAKEDOWN_IF_CUDA(make_nccl_backend),
                       ProductLoadMaker make_load = SHAKEDOWN_IF_CUDA(start_products));

}  // namespace shakedown
