#pragma once

#include <optional>
#include <vector>

#include "bench/collectives/measure.h"
#include "lib/core/options.h"
#include "lib/model/collective.h"
#include "lib/plan/plan.h"

namespace shakedown {

/// What the user asked of the matrix. Whatever is empty takes a default that depends on the cluster.
struct Sweep {
  std::string backend = "nccl";
  Strings collectives;
  std::vector<int> nodes;
  std::vector<int> gpus;
  std::vector<bool> pxn;
  /// Beside the PXN variants.
  std::vector<Variant> variants;
  bool every_variant = false;
  bool locate = false;
  bool all_pairs = false;
  std::optional<std::uint64_t> min_bytes;
  std::optional<std::uint64_t> max_bytes;
  std::uint64_t factor = 2;
  /// Large shapes may go beyond `max_bytes`.
  bool grow = false;
  /// All but the sizes.
  MeasureSettings settings;

  /// Bound to this object.
  Options options();
  void configure(const Setting& config);
};

}  // namespace shakedown
