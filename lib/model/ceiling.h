#pragma once

#include <optional>

#include "lib/cluster/catalogue.h"
#include "lib/model/collective.h"

// What the hardware allows. docs/ceilings.md derives the formulas. Rates are GB/s in one direction.

namespace shakedown {

struct NodeLinks {
  /// 0 if unknown.
  int rails = 0;
  double rail_gb_s = 0;
  /// The active ports that are no rails. They count only towards the hard bound.
  double other_ports_gb_s = 0;
  /// How many distinct rails are nearest to the GPUs in use, where the inventory says.
  std::optional<int> near_rails;
  /// One GPU's. PCIe 5.0 x16 unless the GPU is known to have less.
  double pcie_gb_s = 63.0;
  double nvlink_gb_s = unknown;
  /// The switch can reduce (NVLS).
  bool nvlink_reduces = false;
  bool sharp_possible = true;
  NvlinkKind nvlink = NvlinkKind::switched;
  /// How many GPUs share the rails.
  int gpus = 8;
  /// What healthy GPUs reach: of one's NVLink in a ring, and of the ceiling in an allreduce with NVLS.
  double ring_share = 0.80;
  double nvls_share = 0.686;
  /// How many of the nodes NVLink joins into one, at the least.
  int domain_nodes = 1;
  /// An RDMA test ran in host memory.
  bool host_memory = false;

  // How the run used them. These move the expected ceiling, and never the hard bound.
  bool ring = false;
  bool nvls_off = false;
  bool sharp_used = false;
  /// How many groups ran side by side on each node.
  int sharers = 1;

  [[nodiscard]] bool over_pcie() const { return nvlink > NvlinkKind::direct; }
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

/// What NVLS makes of one GPU's NVLink in an allreduce.
inline double nvls_gain(int ranks) { return std::max(1.0, 2.0 * (ranks - 1) / (ranks + 1)); }

/// The same run with each NVLink domain as one node, which has all the domain's GPUs and rails.
std::pair<Shape, NodeLinks> by_domains(const Shape& shape, NodeLinks links);

Ceiling ceiling_of(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links);

/// The rate across one node's boundary that `busbw_gb_s` implies.
double wire_rate_gb_s(const CollectiveTraits& traits, const Shape& shape, double busbw_gb_s,
                      const NodeLinks& links = {});

/// The fewest rails of the same rate whose hard bound reaches the target; none if the GPUs' own links cannot.
std::optional<int> rails_needed(const CollectiveTraits& traits, const Shape& shape, NodeLinks links,
                                double target_gb_s);

}  // namespace shakedown
