#include "lib/plan/rails.h"

#include "test/support/catch.h"
#include "test/support/fleet.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

namespace {

Judged judge_rails(const Cluster& cluster, const Departures& departures,
                   const std::string& flags = "--patterns basic") {
  const Scratch scratch;
  simulate_rdma_matrix(scratch / "rails.h5", cluster, flags, departures);
  return judge_file(scratch / "rails.h5");
}

bool touches(const FigurePlace& place, int host) { return place.host == host || place.partner == host; }

TEST_CASE("rails are matched by PCI position, whatever their names") {
  Cluster cluster = simulated_cluster({3, 8}, 3);
  for (Host& host : cluster.hosts) {
    for (std::size_t index = 0; index < 3; ++index) {
      host.ports[index].pci_bus_id = fmt::format("0000:{}0:00.0", index);
    }
  }
  std::swap(cluster.hosts[1].ports[0].device, cluster.hosts[1].ports[2].device);
  cluster.hosts[2].ports.erase(cluster.hosts[2].ports.begin());
  cluster.hosts[2].ports[0].device = "mlx5_0";
  const std::vector<Rail> rails = match_rails(cluster);
  CHECK(rails.at(0).ports == Strings{"mlx5_0", "mlx5_2", ""});
  CHECK(rails.at(1).ports == Strings{"mlx5_1", "mlx5_1", "mlx5_0"});
  CHECK_THROWS_WITH(match_rails(cluster, {{"", {"mlx5_7"}}}), says("unknown device"));
  CHECK_THROWS_WITH(match_rails(cluster, {{"node0", {"mlx5_0"}}}), says("host node1"));
}

TEST_CASE("a fast front-end port is not a rail") {
  Cluster cluster = simulated_cluster({1, 8}, 4);
  cluster.hosts[0].ports.push_back({"mlx5_9", 1, "ACTIVE", "LinkUp", "Ethernet", 800});
  for (const Rail& rail : match_rails(cluster)) CHECK(rail.side == (rail.name == "mlx5_9"));
}

TEST_CASE("healthy rails pass with no suspect, and the other ports are reported") {
  const Judged judged = judge_rails(reference_cluster(), {}, "");
  CHECK(judged.report.verdict == Verdict::pass);
  CHECK(judged.subjects("suspect_rail").empty());
  CHECK(judged.subjects("port_not_a_rail") == Strings{"mlx5_2, mlx5_4, mlx5_5, mlx5_8", "mlx5_3, mlx5_9"});
}

TEST_CASE("the blame goes to the port, the link or the rail, as the evidence allows") {
  const Cluster cluster = simulated_cluster({8, 8}, 4);
  const auto slow_where = [](auto where) {
    return [=](const FigurePlace& place, double healthy) {
      return place.device == 2 && place.name.ends_with("_bw") && where(place) ? 0.8 * healthy : healthy;
    };
  };
  const Judged port =
      judge_rails(cluster, slow_where([](const FigurePlace& place) { return touches(place, 5); }));
  CHECK(port.report.verdict == Verdict::fail);
  CHECK(port.subjects("suspect_rail") == Strings{"node5 mlx5_2"});

  const Judged link = judge_rails(
      cluster, slow_where([](const FigurePlace& place) { return touches(place, 1) && touches(place, 5); }));
  CHECK(link.subjects("suspect_link") == Strings{"node1 mlx5_2 - node5 mlx5_2"});
  CHECK(link.subjects("suspect_rail").empty());

  CHECK(judge_rails(cluster, slow_where([](const FigurePlace&) { return true; })).subjects("suspect_rail") ==
        Strings{"mlx5_2"});
  const auto dead = [](const FigurePlace& place, double healthy) {
    return place.device == 0 && touches(place, 7) ? unknown : healthy;
  };
  CHECK(judge_rails(cluster, dead).subjects("suspect_rail") == Strings{"node7 mlx5_0"});
}

TEST_CASE("a pair that only shared an uplink passes alone, and one that is slow alone fails") {
  const Cluster cluster = simulated_cluster({8, 8}, 4);
  const auto judge = [&](bool slow_port) {
    return judge_rails(
        cluster,
        [=](const FigurePlace& place, double healthy) {
          const bool shares = place.crowd > 1 && std::abs(place.host - place.partner) > 1;
          const bool slow = slow_port && place.device == 1 && touches(place, 6);
          return place.name.ends_with("_bw") && (shares || slow) ? healthy / 2 : healthy;
        },
        "--patterns basic --tests ib_write_bw");
  };
  const Judged shared = judge(false);
  CHECK(shared.report.verdict == Verdict::pass);
  CHECK_THAT(shared.messages("oversubscribed"), says("4 pairs") && says("50"));
  CHECK(judge(true).hosts() == "node0, node1, node2, node3, node4, node5, node6 FAIL repair, node7");
}

TEST_CASE("a cable that errs or flaps fails at full speed, and congestion does not") {
  const auto hosts_with = [](const char* counter, int rise) {
    const Scratch scratch;
    simulate_rdma_matrix(scratch / "rails.h5", simulated_cluster({3, 8}, 4),
                         "--patterns basic --tests ib_write_bw", {},
                         [&](const Case&, int rank, Entry& entry) {
                           entry.details["traffic"]["mlx5_2"][counter] = rank == 8 ? rise : 0;
                         });
    return judge_file(scratch / "rails.h5").hosts();
  };
  CHECK(hosts_with("link_errors", 50) == "node0, node1 FAIL repair, node2");
  CHECK(hosts_with("link_flaps", 1) == "node0, node1 FAIL repair, node2");
  CHECK(hosts_with("retransmits", 5000) == "node0, node1, node2");
}

TEST_CASE("loopback alone does not stand for the fabric") {
  const Scratch scratch;
  simulate_rdma_matrix(scratch / "rails.h5", simulated_cluster({2, 8}, 2), "--patterns loopback");
  CHECK(judge_file(scratch / "rails.h5", {"h100-pdf"}).report.verdict == Verdict::incomplete);
}

}  // namespace

}  // namespace shakedown
