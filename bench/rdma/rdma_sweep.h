#pragma once

#include <optional>

#include "lib/core/options.h"
#include "lib/plan/rails.h"
#include "lib/plan/rdma_case.h"

namespace shakedown {

/// What the user asked of rdma_matrix. Whatever is empty takes a default that depends on the cluster.
struct RdmaSweep {
  Strings tests;
  Strings patterns;
  /// Of the default patterns, only the first.
  bool basic = false;
  NamedPorts devices;
  bool all_pairs = false;
  /// Measure the slower ports too, as evidence.
  bool side_ports = false;
  std::optional<std::uint64_t> min_bytes;
  std::optional<std::uint64_t> max_bytes;
  std::uint64_t factor = 2;
  std::optional<double> duration_s;
  std::optional<int> iterations;
  /// The settings that all cases share.
  RdmaCase settings;

  /// Bound to this object.
  Options options();
};

/// Those that rdma_matrix can run.
const Strings& rdma_tests();

}  // namespace shakedown
