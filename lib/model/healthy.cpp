#include "lib/model/healthy.h"

#include <bit>
#include <cmath>

namespace shakedown {
namespace {

/// With more GPUs than eight, NVLS raises the ceiling but not what is reached.
double over_nvlink(const CollectiveTraits& traits, int gpus, const NodeLinks& links) {
  if (links.over_pcie()) return unknown;
  const Shape node{1, std::min(gpus, 8)};
  NodeLinks as_a_ring = links;
  as_a_ring.ring = true;
  const double ring = links.ring_share * ceiling_of(traits, node, as_a_ring).expected;
  return traits.beats_a_ring ? std::fmax(ring, links.nvls_share * ceiling_of(traits, node, links).expected)
                             : ring;
}

/// Beyond two nodes NCCL's trees carry about as much as a ring does, unless the switches reduce.
NodeLinks as_used_on(const Shape& shape, NodeLinks links) {
  if (shape.nodes > 2 && !links.sharp_used) links.ring = true;
  return links;
}

double healthy_across_domains(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  constexpr double exchange_between_racks = 0.8;
  constexpr double ring_through_many_racks = 0.6;
  const auto [joined, own] = by_domains(shape, links);
  const double healthy = healthy_busbw(traits, joined, own);
  if (joined.nodes == 1) return healthy;
  if (traits.ring_passes == 0) return exchange_between_racks * healthy;
  return joined.nodes == 2
             ? healthy
             : std::fmin(healthy, ring_through_many_racks * healthy_inside(traits, joined, own));
}

}  // namespace

double healthy_busbw(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (shape.ranks() < 2) return unknown;
  if (shape.nodes == 1) {
    return std::isnan(traits.healthy_share(shape)) ? unknown : over_nvlink(traits, shape.ranks(), links);
  }
  if (links.domain_nodes > 1) return healthy_across_domains(traits, shape, links);
  const NodeLinks used = as_used_on(shape, links);
  const double network = traits.healthy_share(shape) * ceiling_of(traits, shape, used).expected;
  if (shape.gpus_per_node == 1 || std::isnan(network)) return network;
  const double inside = over_nvlink(traits, shape.gpus_per_node, used);
  return std::isnan(inside) ? unknown : std::min(network, inside);
}

double healthy_inside(const CollectiveTraits& traits, const Shape& shape, NodeLinks links) {
  return over_nvlink(traits, shape.gpus_per_node, as_used_on(shape, links));
}

double ring_latency_us(const CollectiveTraits& traits, const Shape& shape) {
  constexpr double step_us = 7.8;
  if (shape.nodes <= 2) return 0;
  return traits.ring_passes * (shape.ranks() - 1.0) * step_us;
}

double least_latency_us(const CollectiveTraits& traits, const Shape& shape, bool ring) {
  // Twice what NCCL's own model has for a step inside a node and between nodes, as the ring's figure nearly
  // is.
  constexpr double inside_us = 8;
  constexpr double between_us = 28;
  const double as_a_ring = ring_latency_us(traits, shape);
  if (ring || !traits.beats_a_ring || as_a_ring == 0) return as_a_ring;
  return std::min(as_a_ring, 2 * ((shape.gpus_per_node - 1) * inside_us +
                                  std::ceil(std::log2(shape.nodes)) * between_us));
}

double with_latency(double busbw_gb_s, const CollectiveTraits& traits, const Shape& shape,
                    std::uint64_t bytes, double latency_us) {
  if (latency_us == 0 || bytes == 0) return busbw_gb_s;
  const double moved_kb = static_cast<double>(bytes) * traits.bus_factor(shape.ranks()) / 1e3;
  return moved_kb / (moved_kb / busbw_gb_s + latency_us);
}

std::uint64_t telling_size(const CollectiveTraits& traits, const Shape& shape) {
  constexpr double rail_bytes_per_us = 50e3;
  const double latency_us = ring_latency_us(traits, shape);
  if (latency_us == 0) return 0;
  return std::bit_ceil(static_cast<std::uint64_t>(3 * latency_us * rail_bytes_per_us * shape.gpus_per_node /
                                                  traits.bus_factor(shape.ranks())));
}

}  // namespace shakedown
