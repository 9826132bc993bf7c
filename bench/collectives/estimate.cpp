#include "bench/collectives/estimate.h"

#include <cmath>

#include "lib/cluster/ports.h"
#include "lib/model/ceiling.h"

namespace shakedown {
namespace {

double likely_busbw_gb_s(const std::string& test, const Shape& shape, const Cluster& cluster) {
  NodeLinks links;
  const std::vector<Port> rails = usable_rails(cluster.hosts[0].ports);
  links.rails = rails.empty() ? 4 : static_cast<int>(rails.size());
  links.rail_gb_s = rails.empty() ? 50 : rails[0].rate_gbit_s / 8;
  links.nvlink_gb_s = 450;
  const double share = test == "sendrecv" || test == "alltoall" ? 0.6 : 0.85;
  return shape.ranks() == 1 ? 1000 : share * ceiling_of(test, shape, links).expected;
}

}  // namespace

double estimate_case_s(const std::string& test, const Shape& shape, const MeasureSettings& settings,
                       const Cluster& cluster, bool on_host) {
  const bool sockets = on_host || cluster.rehearsal;
  const double busbw_gb_s = sockets ? 2.0 / shape.ranks() : likely_busbw_gb_s(test, shape, cluster);
  const double factor = std::max(bus_factor(test, shape.ranks()), 0.5);
  // Ranks that share a GPU take turns on it, a time slice each.
  const double latency_s = cluster.ranks_per_gpu > 1 ? 1e-3 * shape.ranks() * shape.ranks()
                           : sockets                 ? 30e-6 * shape.ranks()
                                                     : 20e-6;
  double total_s = on_host ? 0.02 : 0.2;
  for (const std::uint64_t size : settings.sizes) {
    const double each_s = latency_s + static_cast<double>(size) * factor / (busbw_gb_s * 1e9);
    const double timed_s = settings.iterations > 0
                               ? settings.iterations * each_s
                               : 3 * each_s + (6 * each_s < settings.budget_s ? settings.budget_s : 0);
    total_s +=
        (timed_s + std::max(settings.warmups, 1U) * each_s + 2 * latency_s) * (settings.in_place ? 2 : 1);
  }
  return total_s;
}

double estimate_communicator_s(const Shape& shape, const Cluster& cluster) {
  return cluster.rehearsal ? 1 : 1 + std::log2(shape.ranks()) + 0.005 * shape.ranks();
}

}  // namespace shakedown
