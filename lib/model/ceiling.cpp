#include "lib/model/ceiling.h"

#include <cmath>

namespace shakedown {
namespace {

double usual_gain(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (traits.ring_passes > 0 && (!traits.beats_a_ring || links.ring)) return 1;
  return traits.beats_a_ring && links.sharp_used ? traits.bus_factor(shape.ranks()) : traits.best_gain(shape);
}

Ceiling inside_a_node(const CollectiveTraits& traits, int ranks, const NodeLinks& links) {
  if (ranks < 2 || std::isnan(traits.bus_factor(ranks))) return {};
  const double gain =
      traits.beats_a_ring && links.nvlink_reduces ? std::max(1.0, 2.0 * (ranks - 1) / (ranks + 1)) : 1;
  return {links.nvlink_gb_s * (links.ring || links.nvls_off ? 1 : gain),
          links.nvlink_gb_s * gain + links.pcie_gb_s};
}

}  // namespace

std::string NodeLinks::rails_text() const { return fmt::format("{}x{:g}G", rails, rail_gb_s * 8); }

Ceiling ceiling_of(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (shape.nodes == 1) return inside_a_node(traits, shape.ranks(), links);
  if (shape.ranks() <= 0) return {};
  const double gpu_ports =
      (links.nvlink_gb_s + links.pcie_gb_s) * std::max(1.0, traits.bus_factor(shape.ranks()));
  if (links.rails <= 0) return {unknown, gpu_ports};
  const int near = links.near_rails.value_or(std::min(shape.gpus_per_node, links.rails));
  // sendrecv has one flow across each boundary, and one GPU's PCIe link carries it.
  const int flows = traits.flows == CollectiveTraits::Flows::only_one ? 1 : shape.gpus_per_node;
  const int usual_flows = traits.flows == CollectiveTraits::Flows::usually_one ? 1 : flows;
  const double rails = std::min({1.0 * near, 1.0 * usual_flows, 1.0 * links.rails / links.sharers});
  const double expected = std::min(rails * links.rail_gb_s, flows * links.pcie_gb_s);
  const double capacity =
      std::min(links.rails * links.rail_gb_s + links.other_ports_gb_s, flows * links.pcie_gb_s);
  double gain = traits.best_gain(shape);
  if (traits.beats_a_ring && (links.sharp_possible || links.sharp_used)) {
    gain = std::max(gain, traits.bus_factor(shape.ranks()));
  }

  Ceiling ceiling{expected * usual_gain(traits, shape, links), capacity * gain};
  if (traits.beats_a_ring && shape.gpus_per_node > 1 && (links.ring || links.nvls_off || links.sharp_used)) {
    ceiling.expected =
        std::fmin(ceiling.expected, inside_a_node(traits, shape.gpus_per_node, links).expected);
  }
  if (ceiling.hard > gpu_ports) ceiling = {std::min(ceiling.expected, gpu_ports), gpu_ports};
  return ceiling;
}

double wire_rate_gb_s(const CollectiveTraits& traits, const Shape& shape, double busbw_gb_s,
                      const NodeLinks& links) {
  return shape.nodes < 2 ? unknown : busbw_gb_s / usual_gain(traits, shape, links);
}

std::optional<int> rails_needed(const CollectiveTraits& traits, const Shape& shape, NodeLinks links,
                                double target_gb_s) {
  constexpr int most_rails = 256;
  links.other_ports_gb_s = 0;
  for (links.rails = 1; shape.nodes > 1 && links.rails <= most_rails; ++links.rails) {
    if (ceiling_of(traits, shape, links).hard >= target_gb_s) return links.rails;
  }
  return std::nullopt;
}

}  // namespace shakedown
