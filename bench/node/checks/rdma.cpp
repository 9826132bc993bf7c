#include "bench/rdma/rdma.h"

#include "bench/node/node.h"

namespace shakedown {

namespace {

std::string without_a_port(const Cluster& cluster) {
  const bool none = std::ranges::all_of(cluster.hosts, [](const Host& host) { return host.ports.empty(); });
  return none ? stored_text("there is no RDMA device") : "";
}

Check rdma_check(const NodeSweep& sweep) {
  const auto plan = [&](CheckPlanner& planner) {
    try {
      planner.borrow(
          plan_rdma({.tests = sweep.brief ? Tests{"ib_write_lat"}
                                          : Tests{"ib_write_bw", "ib_read_bw", "ib_write_lat", "ib_read_lat"},
                     .patterns = {RdmaPattern::loopback},
                     .devices = sweep.devices,
                     .side_ports = !sweep.brief,
                     .duration_s = sweep.rdma_s,
                     .iterations = 1000},
                    planner.cluster));
    } catch (const Error& error) {
      planner.skip(error.what());
    }
  };
  return {.name = "rdma",
          .metrics = built_in_metrics,
          .obstacle = without_a_port,
          .plan = plan,
          .measure = rdma_program(),
          .watches_xids = false};
}

const Registration rdma_item(70, rdma_check);

}  // namespace

}  // namespace shakedown
