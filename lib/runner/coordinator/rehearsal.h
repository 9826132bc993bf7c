#pragma once

#include "lib/cluster/cluster.h"

namespace shakedown {

/// `environment`, with what makes NCCL see the pretended nodes. A variable that the user has set stands.
Environment rehearsal_environment(const Cluster& cluster, int rank, Environment environment);

/// Whether ranks that share a GPU are one node to NCCL, and talk peer to peer. That takes NCCL 2.30 and MPS.
/// Otherwise each must pass for a node of its own.
bool rehearses_true_nodes(const Cluster& cluster, const Environment& environment);

}  // namespace shakedown
