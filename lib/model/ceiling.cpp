#include "lib/model/ceiling.h"

#include <cmath>
#include <utility>

namespace shakedown {
namespace {

double usual_gain(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (traits.ring_passes > 0 && (!traits.beats_a_ring || links.ring)) return 1;
  return traits.beats_a_ring && links.sharp_used ? traits.bus_factor(shape.ranks()) : traits.best_gain(shape);
}

double nvlink_at_most(const NodeLinks& links) {
  return links.nvlink == NvlinkKind::none ? 0 : links.nvlink_gb_s;
}

Ceiling inside_a_node(const CollectiveTraits& traits, int ranks, const NodeLinks& links) {
  if (ranks < 2 || std::isnan(traits.bus_factor(ranks))) return {};
  if (links.over_pcie()) return {links.pcie_gb_s, links.pcie_gb_s + nvlink_at_most(links)};
  const double gain = traits.beats_a_ring && links.nvlink_reduces ? nvls_gain(ranks) : 1;
  // Without a switch, a GPU's links are divided among its peers.
  const int peers = traits.flows == CollectiveTraits::Flows::every_gpu ? ranks - 1 : 1;
  const double in_use = links.nvlink == NvlinkKind::direct ? std::min(1.0, peers / (links.gpus - 1.0)) : 1;
  return {links.nvlink_gb_s * in_use * (links.ring || links.nvls_off ? 1 : gain),
          links.nvlink_gb_s * gain + links.pcie_gb_s};
}

/// What the GPUs' links to each other leave of a faster network.
double through_the_node(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (shape.gpus_per_node == 1 || traits.ring_passes == 0) return unknown;
  const double inside = inside_a_node(traits, shape.gpus_per_node, links).expected;
  if (links.over_pcie() || (traits.beats_a_ring && (links.ring || links.nvls_off || links.sharp_used)))
    return inside;
  // Each GPU may send its own share straight to the network.
  return inside * shape.gpus_per_node / (shape.gpus_per_node - 1);
}

Ceiling across_domains(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  auto [joined, own] = by_domains(shape, links);
  const double expected = ceiling_of(traits, joined, own).expected;
  // Where the nodes do not fill their domains, fewer domains give the safer bound.
  if (joined.nodes > 2) joined.nodes = std::max(2, shape.nodes / links.domain_nodes);
  own.sharp_possible = true;
  return {expected, ceiling_of(traits, joined, own).hard};
}

}  // namespace

std::string NodeLinks::rails_text() const { return fmt::format("{}x{:g}G", rails, rail_gb_s * 8); }

std::pair<Shape, NodeLinks> by_domains(const Shape& shape, NodeLinks links) {
  const int nodes = std::min(std::exchange(links.domain_nodes, 1), shape.nodes);
  links.rails *= nodes;
  links.other_ports_gb_s *= nodes;
  links.gpus *= nodes;
  if (links.near_rails) *links.near_rails *= nodes;
  return {{(shape.nodes + nodes - 1) / nodes, shape.gpus_per_node * nodes}, links};
}

Ceiling ceiling_of(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (shape.nodes == 1) return inside_a_node(traits, shape.ranks(), links);
  if (shape.ranks() <= 0) return {};
  if (links.domain_nodes > 1) return across_domains(traits, shape, links);
  const double gpu_ports =
      (nvlink_at_most(links) + links.pcie_gb_s) * std::max(1.0, traits.bus_factor(shape.ranks()));
  if (links.rails <= 0) return {unknown, gpu_ports};
  const int near = links.near_rails.value_or(std::min(shape.gpus_per_node, links.rails));
  // sendrecv has one flow across each boundary, and one GPU's PCIe link carries it.
  const int flows = traits.flows == CollectiveTraits::Flows::only_one ? 1 : shape.gpus_per_node;
  const int usual_flows = traits.flows == CollectiveTraits::Flows::usually_one ? 1 : flows;
  const int each = std::max(1, links.rails / std::max(links.gpus, shape.gpus_per_node));
  const double rails = std::min(1.0 * each * std::min(near, usual_flows), 1.0 * links.rails / links.sharers);
  const double expected = std::min(rails * links.rail_gb_s, flows * links.pcie_gb_s);
  const double capacity =
      std::min(links.rails * links.rail_gb_s + links.other_ports_gb_s, flows * links.pcie_gb_s);
  double gain = traits.best_gain(shape);
  if (traits.beats_a_ring && (links.sharp_possible || links.sharp_used)) {
    gain = std::max(gain, traits.bus_factor(shape.ranks()));
  }

  Ceiling ceiling{expected * usual_gain(traits, shape, links), capacity * gain};
  ceiling.expected = std::fmin(ceiling.expected, through_the_node(traits, shape, links));
  if (ceiling.hard > gpu_ports) ceiling = {std::min(ceiling.expected, gpu_ports), gpu_ports};
  return ceiling;
}

double wire_rate_gb_s(const CollectiveTraits& traits, const Shape& shape, double busbw_gb_s,
                      const NodeLinks& links) {
  if (shape.nodes <= links.domain_nodes) return unknown;
  const auto [joined, own] = by_domains(shape, links);
  return busbw_gb_s / usual_gain(traits, joined, own) / links.domain_nodes;
}

std::optional<int> rails_needed(const CollectiveTraits& traits, const Shape& shape, NodeLinks links,
                                double target_gb_s) {
  constexpr int most_rails = 256;
  links.other_ports_gb_s = 0;
  for (links.rails = 1; shape.nodes > links.domain_nodes && links.rails <= most_rails; ++links.rails) {
    if (ceiling_of(traits, shape, links).hard >= target_gb_s) return links.rails;
  }
  return std::nullopt;
}

}  // namespace shakedown
