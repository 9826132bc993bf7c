#pragma once

// What Kubernetes' account of a node or a pod means for a run.

#include "launch/acceptance/launchers/kubernetes/kubectl.h"
#include "lib/cluster/absence.h"

namespace shakedown {

struct Node {
  std::string name;
  /// It has GPUs, whether or not it offers any now.
  bool has_gpus = false;
  int offered_gpus = 0;
  std::string boot_id;
  /// Why no pod can run on it, if so.
  std::optional<Absence> absence;
};

/// In natural order.
std::vector<Node> read_nodes(const Kubectl& kubectl);
/// The one that the user means, who may leave out its domain. One that is not there has an absence that says
/// so.
Node find_node(const std::vector<Node>& nodes, const std::string& host);

struct PodState {
  enum class Phase {
    starting,
    stuck,  ///< It cannot be placed, or its image cannot be pulled. That may pass.
    ready,
    ended,
  };
  Phase phase = Phase::ended;
  /// In Kubernetes' words.
  std::string reason = "the pod was deleted";
  std::string address;
};

/// By the pod's name. One that is missing has been deleted, as a default state says.
std::map<std::string, PodState> read_pods(const Kubectl& kubectl, const std::string& selector);

}  // namespace shakedown
