// Which ports are measured, and how: as NCCL would use them.
#include "bench/rdma/rdma.h"
#include "lib/cluster/gid_choice.h"
#include "lib/cluster/nccl_settings.h"
#include "lib/cluster/ports.h"
#include "lib/plan/rails.h"
#include "test/support/catch.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

Strings rails_among(const Cluster& cluster) {
  Strings names;
  for (const Rail& rail : match_rails(cluster))
    if (!rail.side) names.push_back(rail.name);
  return names;
}

TEST_CASE("the rails are those that carry the most, beside the GPUs, each link once") {
  Cluster cluster = simulated_cluster({1, 8}, 3);
  std::vector<Port>& ports = cluster.hosts[0].ports;
  for (Port& port : ports) port.pci_bus_id = "0000:1" + port.device.substr(5);
  ports.push_back({"mlx5_9", 1, "ACTIVE", "LinkUp", "InfiniBand", 400, "0000:90"});
  SECTION("one faster port") { ports.back().rate_gbit_s = 800; }
  SECTION("a virtual function") { ports.back().physical_function = ports[0].pci_bus_id; }
  SECTION("a storage port as fast as the rails") {
    for (Port& port : ports) port.beside_a_gpu = port.device != "mlx5_9";
  }
  SECTION("NCCL's list") {
    cluster.hosts[0].facts["NCCL_IB_HCA"] =
        GENERATE("^mlx5_9", "=mlx5_0:1,mlx5_1,mlx5_2", "mlx5_0,mlx5_1,mlx5_2,mlx5_9:2");
    mark_excluded_ports(cluster.hosts[0]);
  }
  CHECK(rails_among(cluster) == Strings{"mlx5_0", "mlx5_1", "mlx5_2"});
}

TEST_CASE("a stray port on one host is no rail of the others") {
  Cluster cluster = simulated_cluster({3, 8}, 2);
  cluster.hosts[1].ports.push_back({"mlx5_9", 1, "ACTIVE", "LinkUp", "InfiniBand", 400});
  CHECK(rails_among(cluster) == Strings{"mlx5_0", "mlx5_1"});
}

TEST_CASE("a bond has the rate of its living members, and a port its GUID") {
  const Scratch root;
  const auto put = [&](const std::string& name, const char* text) { root.put("sys/class/" + name, text); };
  const std::string port = "infiniband/mlx5_bond_0/ports/1/";
  put(port + "state", "4: ACTIVE");
  put(port + "link_layer", "Ethernet");
  put(port + "rate", "200 Gb/sec (4X HDR)");
  put(port + "gid_attrs/ndevs/0", "bond0");
  put("infiniband/mlx5_bond_0/node_guid", "946d:ae03:00aa:01b2");
  put("net/bond0/bonding/slaves", "eth0 eth1");
  CHECK(read_ports(root.root()).at(0).rate_gbit_s == 400);
  CHECK(read_ports(root.root()).at(0).guid == "0x946dae0300aa01b2");
  put("net/eth1/bonding_slave/mii_status", "down");
  CHECK(read_ports(root.root()).at(0).rate_gbit_s == 200);
  CHECK(read_ports(root.root()).at(0).members_down == Strings{"eth1"});
}

TEST_CASE("RDMA runs with several queue pairs, and in NCCL's class unless a flag says otherwise") {
  Cluster cluster = simulated_cluster({2, 8}, 2);
  const auto settings = [&](const RdmaSweep& sweep) {
    return plan_rdma(sweep, cluster).cases.back().parameters.get<RdmaCase>();
  };
  const RdmaSweep write{.tests = {"ib_write_bw"}};
  CHECK(settings(write).queue_pairs == 4);
  cluster.hosts[0].ports[0].members = {"eth0", "eth1"};
  CHECK(settings(write).queue_pairs == 8);

  cluster.hosts[0].facts["/etc/nccl.conf"] = "NCCL_IB_TC=106 NCCL_IB_SL=3";
  cluster.hosts[0].facts["NCCL_IB_TC"] = "41";
  CHECK(settings(write).traffic_class == 41);
  CHECK(settings(write).service_level == 3);
  CHECK(settings({.tests = {"ib_write_bw"}, .traffic_class = 0}).traffic_class == 0);
  CHECK_THAT(join(plan_rdma(write, cluster).notes), says("NCCL_IB_SL=3, NCCL_IB_TC=41"));
  cluster.hosts[0].facts["NCCL_IB_TC"] = "high";
  CHECK_THROWS_WITH(settings(write), says("NCCL_IB_TC is 'high'"));
}

TEST_CASE("in GPU memory no message is scattered from its completion") {
  const Plan plan = plan_rdma({.settings = {.gpu_memory = true}}, simulated_cluster({2, 8}, 2));
  CHECK(plan.variant(plan.cases.at(0).variant).environment.at("MLX5_SCATTER_TO_CQE") == "0");
}

TEST_CASE("the GID is the one that NCCL's settings describe") {
  const auto ipv4 = [](int index, std::uint8_t network, int version) {
    return Gid{index, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10, network, 0, 1}, version};
  };
  const std::vector<Gid> table{
      {0, {0xfe, 0x80}, 2}, ipv4(2, 1, 1), ipv4(3, 1, 2), ipv4(5, 2, 2), {7, {0xfd}, 2}};
  CHECK(choose_gid(table, {}) == 3);
  CHECK(choose_gid(table, {{"NCCL_IB_ADDR_RANGE", "10.2.0.0/16"}}) == 5);
  CHECK(choose_gid(table, {{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}) == 7);
  CHECK(choose_gid(table, {{"NCCL_IB_ROCE_VERSION_NUM", "1"}}) == 2);
}

}  // namespace
}  // namespace shakedown
