#pragma once

#include <functional>
#include <vector>

#include "bench/collectives/matrix.h"
#include "lib/cluster/launch_check.h"
#include "lib/results/manifest.h"
#include "lib/results/rank_writer.h"

// Clusters and results that are made up. The plan, the search and the file are the real ones.

namespace shakedown {

/// Hosts node0, node1, ... of H100s, with each of `rails` 400G ports beside an equal share of the GPUs.
std::vector<ProbeReport> simulated_sightings(const Shape& shape, int rails);
Cluster simulated_cluster(const Shape& shape, int rails);

/// A sweep from flags such as "--nodes 2 -e 1M".
Sweep sweep_of(const std::string& flags);

Manifest simulated_manifest(const Cluster& cluster, const std::string& flags);

struct Simulation {
  /// The bus bandwidth of a group of ranks.
  std::function<double(const Case&, const std::vector<int>& ranks)> busbw_gb_s;
  /// May change what a rank is about to record as its outcome.
  std::function<void(const Case&, int rank, Entry&)> tamper;
  /// Is told how many groups run at once, before each of them.
  std::function<void(std::size_t)> begin_group;
  /// The file keeps its unused room, as that of a running job does.
  bool unpacked = false;
};

/// Writes the file that a run would leave, and returns how many rounds it took.
std::size_t simulate_run(const Path& path, const Manifest& manifest, const Simulation& simulation);

}  // namespace shakedown
