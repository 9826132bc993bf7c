#include "lib/model/healthy.h"

#include <bit>
#include <cmath>

namespace shakedown {
namespace {

/// What a ring gets of one GPU's NVLink, and an allreduce of the ceiling where the switch reduces.
constexpr double nvlink_share = 0.80;
constexpr double nvls_share = 0.686;

double over_nvlink(const CollectiveTraits& traits, int gpus, const NodeLinks& links) {
  const double ring = nvlink_share * links.nvlink_gb_s;
  return traits.beats_a_ring ? std::fmax(ring, nvls_share * ceiling_of(traits, {1, gpus}, links).expected)
                             : ring;
}

}  // namespace

double healthy_busbw(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links) {
  if (shape.ranks() < 2) return unknown;
  if (shape.nodes == 1) {
    return std::isnan(traits.healthy_share(shape)) ? unknown : over_nvlink(traits, shape.ranks(), links);
  }
  // Beyond two nodes NCCL's trees carry about as much as a ring does, unless the switches reduce.
  NodeLinks used = links;
  if (shape.nodes > 2 && !links.sharp_used) used.ring = true;
  const double network = traits.healthy_share(shape) * ceiling_of(traits, shape, used).expected;
  if (shape.gpus_per_node == 1 || std::isnan(network)) return network;
  const double inside = over_nvlink(traits, shape.gpus_per_node, used);
  return std::isnan(inside) ? unknown : std::min(network, inside);
}

double ring_latency_us(const CollectiveTraits& traits, const Shape& shape) {
  constexpr double step_us = 7.8;
  if (shape.nodes <= 2) return 0;
  // NCCL leaves the ring only for something faster, so this bounds an allreduce whichever it chose.
  return traits.ring_passes * (shape.ranks() - 1.0) * step_us;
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
