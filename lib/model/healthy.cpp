#include "lib/model/healthy.h"

#include <bit>
#include <cmath>

#include "lib/model/collective.h"

namespace shakedown {
namespace {

/// What a ring gets of one GPU's NVLink, and an allreduce of the ceiling where the switch reduces.
constexpr double nvlink_share = 0.80;
constexpr double nvls_share = 0.686;
constexpr double rail_share = 0.95;

double over_nvlink(std::string_view test, int gpus, const NodeLinks& links) {
  const double ring = nvlink_share * links.nvlink_gb_s;
  return test == "allreduce" ? std::fmax(ring, nvls_share * ceiling_of(test, {1, gpus}, links).expected)
                             : ring;
}

double share_of_the_network(std::string_view test, const Shape& shape) {
  if (test == "alltoall") return shape.nodes <= 3 && shape.gpus_per_node <= 2 ? 0.55 : 0.80;
  if (test == "sendrecv") return shape.gpus_per_node > 4 && shape.nodes > 2 ? 0.30 : 0.50;
  return has(Strings{"allreduce", "allgather", "reducescatter", "broadcast", "reduce"}, test) ? rail_share
                                                                                              : unknown;
}

}  // namespace

double healthy_busbw(std::string_view test, const Shape& shape, const NodeLinks& links) {
  if (shape.ranks() < 2) return unknown;
  if (shape.nodes == 1) {
    return std::isnan(share_of_the_network(test, shape)) ? unknown : over_nvlink(test, shape.ranks(), links);
  }
  // Beyond two nodes NCCL's trees carry about as much as a ring does, unless the switches reduce.
  NodeLinks used = links;
  if (shape.nodes > 2 && !links.sharp_used) used.ring = true;
  const double network = share_of_the_network(test, shape) * ceiling_of(test, shape, used).expected;
  if (shape.gpus_per_node == 1 || std::isnan(network)) return network;
  const double inside = over_nvlink(test, shape.gpus_per_node, used);
  return std::isnan(inside) ? unknown : std::min(network, inside);
}

double ring_latency_us(std::string_view test, const Shape& shape) {
  constexpr double step_us = 7.8;
  if (shape.nodes <= 2) return 0;
  // NCCL leaves the ring only for something faster, so this bounds an allreduce whichever it chose.
  const int passes = test == "allreduce"                                                       ? 2
                     : has(Strings{"allgather", "reducescatter", "broadcast", "reduce"}, test) ? 1
                                                                                               : 0;
  return passes * (shape.ranks() - 1.0) * step_us;
}

double with_latency(double busbw_gb_s, std::string_view test, const Shape& shape, std::uint64_t bytes,
                    double latency_us) {
  if (latency_us == 0 || bytes == 0) return busbw_gb_s;
  const double moved_kb = static_cast<double>(bytes) * bus_factor(test, shape.ranks()) / 1e3;
  return moved_kb / (moved_kb / busbw_gb_s + latency_us);
}

std::uint64_t telling_size(std::string_view test, const Shape& shape) {
  constexpr double rail_bytes_per_us = 50e3;
  const double latency_us = ring_latency_us(test, shape);
  if (latency_us == 0) return 0;
  return std::bit_ceil(static_cast<std::uint64_t>(3 * latency_us * rail_bytes_per_us * shape.gpus_per_node /
                                                  bus_factor(test, shape.ranks())));
}

}  // namespace shakedown
