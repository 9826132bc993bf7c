#pragma once

#include "analysis/model/run.h"

namespace shakedown {

/// How a collective was really run, as far as its settings and NCCL's log show.
struct Conditions {
  /// Each is the setting or the words that show it, such as "NCCL_ALGO=Ring"; empty if it does not hold.
  std::string ring;
  Message nvls_off;
  /// A setting that slows NCCL by an amount that is not known.
  std::string unmodelled;
  /// The least share of the usual speed that such a setting leaves.
  double least_share = 1;
  /// A setting asks for the sockets that NCCL used, or for its doing without GPUDirect.
  bool slow_transport_chosen = false;
  /// `nvls_off` is no choice: NCCL has no NVLS for the type or the reduction.
  bool nvls_unsupported = false;
  /// The figure shows more NVLink between the GPUs than their model is sure to have, as with bridges.
  bool bridged = false;
  bool sharp = false;
  /// How many of its nodes NVLink joins, at the least; 0 if nothing shows it.
  int domain_nodes = 0;
  bool domain_guessed = false;
  /// NVLink joins all its nodes, of which there are several.
  bool one_domain = false;
  /// A setting keeps NVLink within each node.
  bool mnnvl_off = false;
  /// The most that any host had for NCCL; 0 if unknown.
  int adapters = 0;
  /// NCCL_IB_HCA limited them.
  bool adapters_chosen = false;
  /// As in its group.
  int rail_sharers = 0;
  /// Some of its GPUs have no adapter beside them, and PXN did not relay for them. NCCL rightly sends their
  /// data through host memory, and does not spread it evenly over the rails.
  bool far_gpus = false;
};

/// The variables in force: NCCL's own word outranks the variant's, which outranks the launch's.
Environment settings_of(const Run& run, const Measurement& measurement, const Group& group);

Conditions conditions_of(const Run& run, const Measurement& measurement, const Group& group);

}  // namespace shakedown
