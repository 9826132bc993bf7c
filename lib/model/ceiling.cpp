#include "lib/model/ceiling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lib/model/collective.h"

namespace shakedown {
namespace {

/// Bus bandwidth for each GB/s across a node's boundary, when as few bytes as possible cross it.
double best_gain(std::string_view test, const Shape& shape) {
  const double n = shape.ranks();
  const double remote = n - shape.gpus_per_node;
  if (test == "allreduce" || test == "allgather" || test == "reducescatter") return (n - 1) / remote;
  if (test == "alltoall" || test == "alltoallv" || test == "hypercube") {
    return (n - 1) / (shape.gpus_per_node * remote);
  }
  if (test == "gather" || test == "scatter") return (n - 1) / remote;
  return test == "broadcast" || test == "reduce" || test == "sendrecv" ? 1 : unknown;
}

/// Allgather and reducescatter run as rings, which push their whole bus bandwidth over every boundary.
double usual_gain(std::string_view test, const Shape& shape, const NodeLinks& links) {
  if (test == "allreduce" && links.ring) return 1;
  if (test == "allreduce" && links.sharp_used) return bus_factor(test, shape.ranks());
  return test == "allgather" || test == "reducescatter" ? 1 : best_gain(test, shape);
}

Ceiling inside_a_node(std::string_view test, int ranks, const NodeLinks& links) {
  if (ranks < 2 || std::isnan(bus_factor(test, ranks))) return {};
  const double gain =
      test == "allreduce" && links.nvlink_reduces ? std::max(1.0, 2.0 * (ranks - 1) / (ranks + 1)) : 1;
  return {links.nvlink_gb_s * (links.ring || links.nvls_off ? 1 : gain),
          links.nvlink_gb_s * gain + links.pcie_gb_s};
}

}  // namespace

std::string NodeLinks::rails_text() const { return fmt::format("{}x{:g}G", rails, rail_gb_s * 8); }

Ceiling ceiling_of(std::string_view test, const Shape& shape, const NodeLinks& links) {
  if (shape.nodes == 1) return inside_a_node(test, shape.ranks(), links);
  if (shape.ranks() <= 0) return {};
  const double gpu_ports =
      (links.nvlink_gb_s + links.pcie_gb_s) * std::max(1.0, bus_factor(test, shape.ranks()));
  if (links.rails <= 0) return {unknown, gpu_ports};
  const int near = links.near_rails.value_or(std::min(shape.gpus_per_node, links.rails));
  // sendrecv has one flow across each boundary, and one GPU's PCIe link carries it.
  const int flows = test == "sendrecv" ? 1 : shape.gpus_per_node;
  const int usual_flows = test == "gather" || test == "scatter" ? 1 : flows;
  const double rails = std::min({1.0 * near, 1.0 * usual_flows, 1.0 * links.rails / links.sharers});
  const double expected = std::min(rails * links.rail_gb_s, flows * links.pcie_gb_s);
  const double capacity =
      std::min(links.rails * links.rail_gb_s + links.other_ports_gb_s, flows * links.pcie_gb_s);
  double gain = best_gain(test, shape);
  if (test == "allreduce" && (links.sharp_possible || links.sharp_used)) {
    gain = std::max(gain, bus_factor(test, shape.ranks()));
  }

  Ceiling ceiling{expected * usual_gain(test, shape, links), capacity * gain};
  if (test == "allreduce" && shape.gpus_per_node > 1 && (links.ring || links.nvls_off || links.sharp_used)) {
    ceiling.expected = std::fmin(ceiling.expected, inside_a_node(test, shape.gpus_per_node, links).expected);
  }
  if (ceiling.hard > gpu_ports) ceiling = {std::min(ceiling.expected, gpu_ports), gpu_ports};
  return ceiling;
}

double wire_rate_gb_s(std::string_view test, const Shape& shape, double busbw_gb_s, const NodeLinks& links) {
  return shape.nodes < 2 ? unknown : busbw_gb_s / usual_gain(test, shape, links);
}

std::optional<int> rails_needed(std::string_view test, const Shape& shape, NodeLinks links,
                                double target_gb_s) {
  constexpr int most_rails = 256;
  links.other_ports_gb_s = 0;
  for (links.rails = 1; shape.nodes > 1 && links.rails <= most_rails; ++links.rails) {
    if (ceiling_of(test, shape, links).hard >= target_gb_s) return links.rails;
  }
  return std::nullopt;
}

}  // namespace shakedown
