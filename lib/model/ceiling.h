#pragma once

#include <optional>

#include "lib/model/collective.h"

// What the hardware allows. docs/ceilings.md derives the formulas. Rates are GB/s in one direction.

namespace shakedown {

struct NodeLinks {
  /// 0 if unknown.
  int rails = 0;
  double rail_gb_s = 0;
  /// Slower active ports. They count only towards the hard bound.
  double other_ports_gb_s = 0;
  /// How many distinct rails are nearest to the GPUs in use, where the inventory says.
  std::optional<int> near_rails;
  /// One GPU's. PCIe 5.0 x16 unless the GPU is known to have less.
  double pcie_gb_s = 63.0;
  double nvlink_gb_s = unknown;
  /// The switch can reduce (NVLS).
  bool nvlink_reduces = false;
  bool sharp_possible = true;

  // How the run used them. These move the expected ceiling, and never the hard bound.
  bool ring = false;
  bool nvls_off = false;
  bool sharp_used = false;
  /// How many groups ran side by side on each node.
  int sharers = 1;

  /// "4x400G".
  [[nodiscard]] std::string rails_text() const;
};

/// Bounds on bus bandwidth; unknown where the links are.
struct Ceiling {
  /// With the rails nearest to the GPUs and NCCL's usual algorithm. Results are graded against this.
  double expected = unknown;
  /// With every port and the best algorithm. A target above this is impossible.
  double hard = unknown;
};

Ceiling ceiling_of(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links);

/// The rate across one node's boundary that `busbw_gb_s` implies.
double wire_rate_gb_s(const CollectiveTraits& traits, const Shape& shape, double busbw_gb_s,
                      const NodeLinks& links = {});

/// The fewest rails of the same rate whose hard bound reaches the target; none if the GPUs' own links cannot.
std::optional<int> rails_needed(const CollectiveTraits& traits, const Shape& shape, NodeLinks links,
                                double target_gb_s);

}  // namespace shakedown
