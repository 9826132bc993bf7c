#include "bench/collectives/estimates.h"

#include "lib/model/ceiling.h"

namespace shakedown {
namespace {

double likely_busbw_gb_s(const CollectiveTraits& traits, const Shape& shape, const std::vector<Port>& rails) {
  NodeLinks links;
  links.rails = rails.empty() ? 4 : static_cast<int>(rails.size());
  links.rail_gb_s = rails.empty() ? 50 : rails[0].rate_gbit_s / 8;
  links.nvlink_gb_s = 450;
  const double share = traits.ring_passes > 0 ? 0.85 : 0.6;
  return shape.ranks() == 1 ? 1000 : share * ceiling_of(traits, shape, links).expected;
}

}  // namespace

double estimate_case_s(const CollectiveTraits& traits, const Shape& shape, const MeasureSettings& settings,
                       const Cluster& cluster, const std::vector<Port>& rails, bool on_host) {
  const bool shares_a_gpu = cluster.ranks_per_gpu > 1;
  Environment facts = cluster.hosts[0].facts;
  // Without MPS, ranks that share a GPU take turns on it, a time slice each.
  const bool takes_turns = shares_a_gpu && facts["mps"] != "on";
  const bool within_a_gpu =
      shares_a_gpu && !takes_turns && shape.nodes == 1 && !natural_less(facts["nccl"], "2.30");
  const bool sockets = (on_host || cluster.rehearsal) && !within_a_gpu;
  const double busbw_gb_s = within_a_gpu ? 70
                            : sockets    ? 2.0 / (on_host ? shape.ranks() : 1)
                                         : likely_busbw_gb_s(traits, shape, rails);
  const double factor = std::max(traits.bus_factor(shape.ranks()), 0.5);
  const double latency_s = takes_turns ? 1e-3 * shape.ranks() * shape.ranks()
                           : sockets   ? 30e-6 * shape.ranks()
                                       : 20e-6;
  // Most sizes settle in their first round.
  const double filled_s = settings.settles ? std::min(settings.budget_s, 0.015) : settings.budget_s;
  double total_s = on_host ? 0.02 : 0.1;
  for (const std::uint64_t size : settings.sizes) {
    const double each_s = latency_s + static_cast<double>(size) * factor / (busbw_gb_s * 1e9);
    const double timed_s = settings.iterations > 0 ? settings.iterations * each_s
                                                   : 3 * each_s + (6 * each_s < filled_s ? filled_s : 0);
    const double singly_s =
        size <= largest_small_size ? std::min(timed_s, max_single_operations * each_s) : 0;
    total_s += (timed_s * settings.graph_launches + singly_s + std::max(settings.warmups, 1U) * each_s +
                2 * latency_s) *
               (settings.in_place ? 2 : 1);
  }
  return total_s;
}

double estimate_communicator_s(const Shape& shape, const Cluster& cluster) {
  return cluster.rehearsal ? 1 : 1 + std::log2(shape.ranks()) / 2 + 0.005 * shape.ranks();
}

std::uint64_t memory_limit(const Cluster& cluster) {
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  for (const Host& host : cluster.hosts) {
    for (const Gpu& gpu : host.gpus) {
      const std::uint64_t share = gpu.memory_bytes / static_cast<std::uint64_t>(cluster.ranks_per_gpu);
      least = std::min(least, (share - std::min(5 * gib, share / 4)) / 2);
    }
  }
  return least;
}

}  // namespace shakedown
