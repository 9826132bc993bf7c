#pragma once

#include "analysis/model/report.h"

namespace shakedown {

/// One RDMA test of rdma_matrix or node_check, by host and rail.
struct RailGrid {
  struct Cell {
    /// The worst of the figures that the host measured on that rail as the initiator.
    double value = unknown;
    Status status = Status::pass;
    bool tested = false;
    /// With one partner at least, it gave no figure at all.
    bool broken = false;
  };

  Test test;
  /// With its label, if it has one.
  std::string variant;
  double threshold = unknown;
  Strings rails;
  Strings hosts;
  /// By host, then by rail.
  std::vector<std::vector<Cell>> cells;
};

std::vector<RailGrid> rail_grids(const Report& report);

/// Whether a result is shown in one of the grids.
inline bool is_on_a_grid(const Result& result) {
  return !result.run->rails.empty() && result.measurement->test.is(Scope::rdma);
}

}  // namespace shakedown
