#pragma once

#include "test/support/healthy_figures.h"
#include "test/support/simulation.h"

// Made-up results of node_check and rdma_matrix. Every GPU starts as the one real H100 recorded in
// fixtures/h100-card.json; what one GPU cannot show, such as NVLink and RDMA, starts at a healthy figure.

namespace shakedown {

/// Which figure is wanted. `device` is a GPU's index, or a rail's for an RDMA test.
struct FigurePlace {
  /// A series; for a collective or an RDMA test, the test.
  std::string name;
  int host = 0;
  int device = 0;
  /// The other host of an RDMA pair.
  int partner = 0;
  std::uint64_t bytes = 0;
  /// How many groups run at once.
  std::size_t crowd = 1;
};

/// Returns the figure to record in place of the healthy one.
using Departures = std::function<double(const FigurePlace&, double healthy)>;

void simulate_node_check(const Path& path, const Cluster& cluster, const std::string& flags,
                         const Departures& departures = {},
                         const std::function<void(const Case&, int rank, Entry&)>& tamper = {});
void simulate_rdma_matrix(const Path& path, const Cluster& cluster, const std::string& flags,
                          const Departures& departures = {},
                          const std::function<void(const Case&, int rank, Entry&)>& tamper = {});

/// Two hosts with the ports of the real cluster in fixtures/collectives.csv, and figures that fall short in
/// the ways that its own did.
Cluster reference_cluster();
double as_in_the_reference(const FigurePlace& place, double healthy);

}  // namespace shakedown
