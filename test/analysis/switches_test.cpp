#include <algorithm>

#include "lib/core/files/file.h"
#include "test/pair_fleet/pair_fleet.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

/// Its healthy pairs give 400 GB/s, which is a little over half of the ceiling.
Judged judge_fleet(const PairFleet& fleet, const std::string& profile = "", bool with_topology = true) {
  const TemporaryFolder folder;
  write_file(folder.path() / "p.yaml", profile);
  return judge_text(
      table_of(fleet) + (with_topology ? slurm_tree_of(fleet) : ""),
      {.profile = profile.empty() ? "" : (folder.path() / "p.yaml").string(), .rails = Rails{8, 400}});
}

std::ptrdiff_t count_of(const Judged& judged, Verdict status) {
  return std::ranges::count(judged.report.hosts, status, &HostVerdict::status);
}

constexpr const char* contract = "needs_gpus: false\nlimits: [{test: allreduce, min: 350, unit: GB/s}]\n";
constexpr const char* by_share = "needs_gpus: false\nlimits: [{test: allreduce, share_of_ceiling: 50%}]\n";

TEST_CASE("a slow leaf fails the cluster, holds up its hosts, and clears the rest") {
  for (const bool uplinks : {false, true}) {
    const PairFleet fleet =
        make_fleet({.noise = 0.01, .leaf_loss = uplinks ? 0 : 0.3, .uplink_loss = uplinks ? 0.3 : 0}, 1);
    const Judged judged = judge_fleet(fleet, contract);
    CHECK(judged.subjects("suspect_switch") == Strings{fmt::format("leaf{}", fleet.bad_leaf)});
    CHECK(judged.report.verdict == Verdict::fail);
    CHECK(judged.report.exclude.empty());
    CHECK(count_of(judged, Verdict::incomplete) == 8);
    CHECK(count_of(judged, Verdict::pass) == 24);
    CHECK(judge_fleet(fleet).report.verdict == Verdict::incomplete);
  }
}

TEST_CASE("with no topology, the hosts behind slow uplinks are a group and none is excluded") {
  const Judged judged =
      judge_fleet(make_fleet({.noise = 0.01, .uplink_loss = 0.3, .at_random = true}, 1), contract, false);
  CHECK(judged.subjects("suspect_link").size() == 1);
  CHECK(judged.report.exclude.empty());
  CHECK(count_of(judged, Verdict::fail) == 0);
}

TEST_CASE("a small loss makes a suspect only if the other collectives show it too") {
  const auto suspects = [](double in_allreduce, double in_alltoall) {
    const auto table = [](double loss) {
      return table_of(make_fleet({.noise = 0.01, .slow_hosts = 1, .host_loss = loss}, 1));
    };
    std::string other = table(in_alltoall);
    for (std::size_t at = 0; (at = other.find("allreduce", at)) != std::string::npos;)
      other.replace(at, 9, "alltoall");
    return judge_text(table(in_allreduce) + other.substr(other.find('\n') + 1))
        .subjects("suspect_host")
        .size();
  };
  CHECK(suspects(0.1, 0) == 0);
  CHECK(suspects(0.1, 0.1) == 1);
  CHECK(suspects(0.15, 0) == 1);
}

TEST_CASE("a 2:1 spine is no suspect, and passes only as the stated design") {
  const PairFleet fleet = make_fleet({.noise = 0.01, .spine_loss = 0.5}, 1);
  const auto with_design = [](const char* ratio) {
    return fmt::format("{}hardware: {{oversubscription: '{}'}}\n", by_share, ratio);
  };
  const Judged unstated = judge_fleet(fleet, by_share);
  CHECK(unstated.subjects("oversubscribed") == Strings{"the spine"});
  CHECK(std::ranges::none_of(unstated.report.findings, &Finding::is_suspect));
  CHECK(unstated.report.fabric.spine.value_or(SpineFigures{}).ratio() == Approx(2).epsilon(0.02));
  CHECK(unstated.report.verdict == Verdict::incomplete);

  CHECK(judge_fleet(fleet, with_design("2:1")).report.verdict == Verdict::pass);
  CHECK(judge_fleet(fleet, with_design("1:1")).report.verdict == Verdict::fail);
  CHECK(judge_fleet(fleet, with_design("2:1"), false).report.verdict == Verdict::incomplete);
  CHECK(judge_fleet(fleet, contract).report.verdict == Verdict::fail);
  CHECK(judge_fleet(make_fleet({.noise = 0.01, .spine_loss = 0.9}, 1)).report.verdict == Verdict::incomplete);

  // The design excuses nothing under a leaf.
  const PairFleet sick =
      make_fleet({.noise = 0.01, .slow_hosts = 1, .host_loss = 0.45, .spine_loss = 0.5}, 1);
  CHECK(count_of(judge_fleet(sick, with_design("2:1")), Verdict::fail) == 1);
}

/// Twelve hosts of two rails, four to a leaf, as LLDP shows them.
std::string lldp_of_two_rails() {
  std::string text;
  for (int host = 0; host < 12; ++host) {
    Json interfaces = Json::array();
    for (const int rail : {0, 1}) {
      const Json neighbour{
          {"chassis", {{fmt::format("rail{}-leaf{}", rail, host / 4), Json::object()}}},
          {"port", {{"id", {{"type", "ifname"}, {"value", fmt::format("swp{}", host % 4)}}}}}};
      interfaces.push_back({{fmt::format("mlx5_{}", rail), neighbour}});
    }
    text += to_text({{"local-chassis", {{"chassis", {{fmt::format("n{}", host), Json::object()}}}}}}) + "\n" +
            to_text({{"lldp", {{"interface", interfaces}}}}) + "\n";
  }
  return text;
}

TEST_CASE("a collective names a rack's leaves together, and RDMA tells which") {
  std::string collectives = "collective,nodes,gpus_per_node,hosts,busbw_gb_s\n";
  std::string rdma = "test,device,hosts,value,unit\n";
  for (int a = 0; a < 12; ++a) {
    for (int b = a + 1; b < 12; ++b) {
      const double share = ((a / 4 == 1) != (b / 4 == 1) ? 0.5 : 1) + (a + b) % 3 / 200.0;
      collectives += fmt::format("allreduce,2,2,n{} n{},{}\n", a, b, 90 * share);
      rdma += fmt::format("ib_write_bw,mlx5_0,n{0} n{1},48,GB/s\nib_write_bw,mlx5_1,n{0} n{1},{2},GB/s\n", a,
                          b, 48 * share);
    }
  }
  const TemporaryFolder folder;
  write_file(folder.path() / "lldp.json", lldp_of_two_rails());
  write_file(folder.path() / "collectives.csv", collectives);
  CHECK(judge_file(folder.path()).subjects("suspect_switch") == Strings{"rail0-leaf1, rail1-leaf1"});
  write_file(folder.path() / "rdma.csv", rdma);
  const Judged judged = judge_file(folder.path());
  CHECK(judged.subjects("suspect_switch") == Strings{"rail1-leaf1"});
  CHECK(std::ranges::count_if(judged.report.findings, &Finding::is_suspect) == 1);
}

TEST_CASE("a nameless adapter is joined by its GUID, and the bisection is what crossed at once") {
  Cluster cluster = simulated_cluster({8, 1}, 1);
  std::string dump;
  for (int host = 0; host < 8; ++host) {
    cluster.hosts.begin()[host].ports[0].guid = fmt::format("{:#x}", 0xa0 + host);
    if (host % 4 == 0) {
      dump += fmt::format(
          "Switch 41 \"S-{0:x}\" # \"MF0;leaf{0}:MQM9700/U1\" enhanced port 0 lid {0} lmc 0\n", 1 + host / 4);
    }
    dump += fmt::format(
        "[{0}] \"H-{1:x}\"[1]({1:x}) # \"MT4129 ConnectX7 Mellanox Technologies\" lid {1} 4xNDR\n", host + 1,
        0xa0 + host);
  }
  cluster.leaves = {0, 0, 0, 0, 1, 1, 1, 1};
  Manifest manifest = simulated_manifest(cluster, "--collectives allreduce --nodes 2 -b 1G -e 1G");
  manifest.topology = {dump};
  const TemporaryFolder folder;
  simulate_run(folder.path() / "results.h5", manifest,
               {[](const Case&, const std::vector<int>&) { return 45.0; }, {}});
  const Judged judged = judge_file(folder.path());
  CHECK(judged.inputs->wiring.best().rack_of("node6") == 1);
  CHECK(judged.inputs->wiring.best().nameless_count() == 0);
  CHECK(judged.report.fabric.bisection_gb_s == Approx(4 * 45));
}

TEST_CASE("Slurm's forms give one tree, and a slip in them is named") {
  for (const char* text :
       {"SwitchName=a Nodes=n[1-2] # rack 1\nswitchname=b nodes=n3,\\\nn4\nSwitchName=top Switches=a,b",
        "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=b Level=0 LinkSpeed=1 Nodes=n[3-4]\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=a,b\n",
        "---\n- topology: t\n  tree:\n    switches:\n      - switch: top\n        children: a,b\n"
        "      - switch: a\n        nodes: n[1-2]\n      - switch: b\n        nodes: n[3-4]\n"}) {
    const Judged judged = judge_text(text);
    const Topology& tree = judged.inputs->wiring.best();
    CHECK(tree.rack(tree.rack_of("n4")).hosts == Strings{"n3", "n4"});
    CHECK(tree.spine_count() == 1);
    CHECK(judged.report.verdict == Verdict::incomplete);
  }
  CHECK_THROWS_WITH(inputs_of("SwitchName=a Nodes=n1\nSwitchName=b Node=n2\n"),
                    says("line 2: 'node' is not a key"));
  CHECK_THROWS_WITH(inputs_of("SwitchName=a Nodes=n[1-9999999]\n"), says("limit"));
}

}  // namespace
}  // namespace shakedown
