#include <set>

#include "bench/collectives/matrix.h"
#include "lib/core/built_in.h"
#include "lib/runner/coordinator/pace.h"
#include "lib/runner/coordinator/rehearsal.h"
#include "test/support/catch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

Plan plan_of(const std::string& flags, const Shape& shape = {2, 8}) {
  return plan_matrix(sweep_of(flags), simulated_cluster(shape, 4));
}

/// Requires the groups of each round to be disjoint, and returns every host that appears.
std::set<int> hosts_covered(const std::vector<Round>& rounds, std::size_t group_size) {
  std::set<int> covered;
  for (const Round& round : rounds) {
    std::set<int> busy;
    for (const HostGroup& group : round) busy.insert(group.begin(), group.end());
    REQUIRE(busy.size() == round.size() * group_size);
    covered.insert(busy.begin(), busy.end());
  }
  return covered;
}

}  // namespace

TEST_CASE("tiling takes in every host, in disjoint groups") {
  for (int hosts = 1; hosts <= 40; ++hosts) {
    for (int nodes = 1; nodes <= hosts; ++nodes) {
      CAPTURE(hosts, nodes);
      const std::set<int> covered = hosts_covered(tile_hosts(hosts, nodes), static_cast<std::size_t>(nodes));
      REQUIRE(std::ssize(covered) == hosts);
      REQUIRE(*covered.rbegin() == hosts - 1);
    }
  }
  CHECK(tile_hosts(8, 2) ==
        std::vector<Round>{{{0, 1}, {2, 3}, {4, 5}, {6, 7}}, {{0, 4}, {1, 5}, {2, 6}, {3, 7}}});
}

TEST_CASE("all pairs meet exactly once, in the fewest rounds") {
  for (int hosts = 2; hosts <= 33; ++hosts) {
    const std::vector<Round> rounds = all_pairs(hosts);
    hosts_covered(rounds, 2);
    std::multiset<HostGroup> pairs;
    for (const Round& round : rounds) pairs.insert(round.begin(), round.end());
    REQUIRE(std::ssize(rounds) == hosts - 1 + hosts % 2);
    REQUIRE(std::ssize(pairs) == hosts * (hosts - 1) / 2);
    REQUIRE(std::set(pairs.begin(), pairs.end()).size() == pairs.size());
  }
}

TEST_CASE("the default plan measures PXN twice only where it can matter, and takes minutes at any scale") {
  const Plan plan = plan_of("");
  CHECK(plan.cases.size() == 66);
  for (const Case& planned : plan.cases) {
    const bool matters = planned.nodes > 1 && planned.gpus_per_node > 1;
    CHECK(planned.also_covers.empty() == matters);
    CHECK((matters || planned.variant == "pxn_on"));
  }
  CHECK(plan.variant("pxn_on").environment.at("NCCL_PXN_DISABLE") == "0");
  CHECK(plan.cases[0].parameters.get<MeasureSettings>().sizes.back() == 16 * gib);
  CHECK(plan.estimate_s() == Approx(180).margin(60));
  CHECK(plan_of("", {256, 8}).estimate_s() < 20 * 60);
  CHECK(plan_of("--every-variant").cases.size() == 96);
}

TEST_CASE("what was asked for and cannot run is in the plan") {
  const Plan plan = plan_of("--nodes 2,4 --gpus 8 --collectives alltoall --pxn on -e 64G");
  REQUIRE(plan.cases.size() == 2);
  CHECK_THAT(plan.cases[0].skip_reason, says("2 hosts"));
  CHECK(plan.cases[1].parameters.get<MeasureSettings>().sizes.front() == 256);
  CHECK_THAT(plan.omissions.at(0), says("from 64 GiB"));
  CHECK_THROWS_WITH(plan_of("-b 2M -e 1M"), says("larger than"));
  CHECK_THROWS_WITH(plan_of("--backend mpi --graph"), says("need the NCCL backend"));
  CHECK_THROWS_WITH(plan_of("--locate", {1, 8}), says("at least two hosts"));
}

TEST_CASE("the time left learns from the cases that are most alike") {
  const Plan plan = plan_of("--nodes 2 --gpus 2,8 --every-variant");
  // One shape is five times as slow as its estimate, and the other five times as fast.
  const auto true_s = [&](std::size_t index) {
    return plan.cases[index].estimate_s * (plan.cases[index].gpus_per_node == 8 ? 5 : 0.2);
  };
  Pace pace(plan);
  double left_s = 0;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    pace.expect(index);
    left_s += true_s(index);
  }
  CHECK(pace.left_s() == Approx(plan.estimate_s()));
  for (std::size_t index = 0; index < 8; ++index) {
    pace.learn(index, true_s(index));
    left_s -= true_s(index);
  }
  CHECK(pace.left_s() == Approx(left_s));
}

TEST_CASE("a rehearsal has true nodes where NCCL and MPS allow it") {
  Cluster cluster = simulated_cluster({2, 8}, 0);
  cluster.ranks_per_gpu = 16;
  const auto host_id = [&](const char* nccl, const char* mps, const Environment& user = {}) {
    cluster.hosts[0].facts = {{"nccl", nccl}, {"mps", mps}};
    return rehearsal_environment(cluster, 9, user).at("NCCL_HOSTID");
  };
  CHECK(host_id("2.30.4", "on") == "node1");
  CHECK(rehearsal_environment(cluster, 9, {}).at("NCCL_MAX_CTAS") == "4");
  CHECK(host_id("2.4.8", "on") == "rehearsal-rank-9");
  CHECK(host_id("2.32.7", "") == "rehearsal-rank-9");
  CHECK(host_id("2.32.7", "on", {{"NCCL_MULTI_RANK_GPU_ENABLE", "0"}}) == "rehearsal-rank-9");
}

TEST_CASE("a sweep file narrows the plan and adds variants") {
  Sweep sweep;
  sweep.configure(Setting::parse(
      "collectives: [AllReduce]\nnodes: 2\ngpus: 8\npxn: [off]\nvariants:\n  ring: {NCCL_ALGO: Ring}\n",
      "s.yaml"));
  const Plan plan = plan_matrix(sweep, simulated_cluster({2, 8}, 4));
  REQUIRE(plan.cases.size() == 2);
  CHECK(plan.cases[0].name() == "allreduce 2x8 pxn_off");
  CHECK(plan.variant("ring").environment == Environment{{"NCCL_ALGO", "Ring"}, {"NCCL_PXN_DISABLE", "0"}});

  const auto configure = [](const std::string& text) { Sweep().configure(Setting::parse(text, "s.yaml")); };
  CHECK_THROWS_WITH(configure("nodes: 2\ncolectives: alltoall\n"),
                    says("s.yaml:2: unknown key 'colectives'; did you mean 'collectives'?"));
  CHECK_THROWS_WITH(configure("gpus: [1, two]"), says("s.yaml:1: gpus: 'two' is not a whole number"));
  CHECK_THROWS_WITH(configure("variants: {../x: {NCCL_ALGO: Ring}}"), says("a variant's name"));
  for (const std::string& name : built_in_names("sweep")) {
    CHECK_NOTHROW(configure(find_config("sweep", name).text));
  }
}

}  // namespace shakedown
