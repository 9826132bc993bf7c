#include "lib/cluster/differences.h"
#include "lib/cluster/ports.h"
#include "lib/plan/rails.h"
#include "test/support/catch.h"
#include "test/support/simulation.h"

namespace shakedown {

TEST_CASE("G of 8 GPUs sit beside distinct rails, unless the user says otherwise") {
  const Cluster cluster = simulated_cluster({2, 8}, 4);
  CHECK(cluster.slots_for(2) == std::vector{0, 2});
  CHECK(cluster.slots_for(4) == std::vector{0, 2, 4, 6});
  CHECK(cluster.gpu_of(11)->uuid == "GPU-1-3");
  CHECK(cluster.warnings.empty());
  CHECK(check_launch(simulated_sightings({2, 8}, 4), {.gpu_order = {7, 6}}).slots_for(2) ==
        std::vector{6, 7});
  CHECK_THROWS_WITH(check_launch(simulated_sightings({2, 8}, 4), {.gpu_order = {8}}), says("names GPU 8"));
}

TEST_CASE("fewer ranks than GPUs take the best GPUs, with a warning") {
  std::vector<ProbeReport> sightings = simulated_sightings({1, 8}, 4);
  sightings.resize(2);
  const Cluster cluster = check_launch(sightings, {});
  CHECK(cluster.ranks[1].gpu == 2);
  CHECK_THAT(cluster.warnings.at(0), says("only 2 of the 8 GPUs"));
}

TEST_CASE("tasks that each see one GPU use that one, with a warning") {
  std::vector<ProbeReport> sightings = simulated_sightings({1, 8}, 4);
  for (std::size_t rank = 0; rank < 8; ++rank) {
    sightings[rank].host.gpus = {sightings[rank].host.gpus[7 - rank]};
  }
  const Cluster cluster = check_launch(sightings, {});
  CHECK(cluster.gpu_of(0)->uuid == "GPU-0-7");
  CHECK(cluster.hosts[0].ranks.front() == 7);
  CHECK_THAT(cluster.warnings.at(0), says("peer access"));
}

TEST_CASE("a launch that could not give a meaningful result is refused") {
  std::vector<ProbeReport> sightings = simulated_sightings({2, 8}, 4);
  SECTION("a GPU is missing") {
    for (std::size_t rank = 8; rank < 16; ++rank) sightings[rank].host.gpus.pop_back();
    CHECK_THROWS_WITH(check_launch(sightings, {}), says("host node1 has 8 ranks but shows 7 GPUs"));
  }
  SECTION("uneven hosts") {
    sightings.pop_back();
    CHECK_THROWS_WITH(check_launch(sightings, {}), says("node0 has 8 ranks and node1 has 7"));
  }
  SECTION("differing versions") {
    sightings[9].host.facts["nccl"] = "2.21.5";
    CHECK_THROWS_WITH(check_launch(sightings, {}), says("2.28.9 on host node0, 2.21.5 on host node1"));
  }
  SECTION("a rehearsal of another size") {
    CHECK_THROWS_WITH(check_launch(sightings, {.rehearsal = Shape{3, 8}}), says("needs 24 ranks"));
  }
}

TEST_CASE("tasks that MPI does not see as one job are noticed") {
  CHECK_THAT(launcher_mismatch({{"PMI_SIZE", "16"}, {"PMI_RANK", "0"}}, 1).value(),
             says("16 tasks (PMI_SIZE)"));
  CHECK(launcher_mismatch({{"SLURM_STEP_NUM_TASKS", "16"}}, std::nullopt));
  CHECK_FALSE(launcher_mismatch({{"SLURM_STEP_NUM_TASKS", "16"}, {"PMIX_RANK", "3"}}, std::nullopt));
  CHECK_FALSE(launcher_mismatch({{"SLURM_STEP_NUM_TASKS", "2"}, {"OMPI_COMM_WORLD_SIZE", "1"}}, 1));
  CHECK_FALSE(launcher_mismatch({}, 1));
}

TEST_CASE("the host that differs from the others is the one named") {
  Cluster cluster = simulated_cluster({4, 8}, 4);
  CHECK(compare_hosts(cluster).differences.empty());
  cluster.hosts[0].gpus[3].vbios = "95.00";
  const std::vector<Difference> differences = compare_hosts(cluster).differences;
  REQUIRE(differences.size() == 1);
  CHECK(differences[0].hosts == Strings{"node0"});
  CHECK(differences[0].message == "vbios is 95.00 and 96.00, and 96.00 on 3 other hosts");
}

TEST_CASE("of two hosts, the one whose port is down is the one that differs") {
  const std::size_t broken = GENERATE(0U, 1U);
  Cluster cluster = simulated_cluster({2, 8}, 4);
  cluster.hosts[broken].ports[0].state = "DOWN";
  CHECK(model_host(cluster).name == cluster.hosts[1 - broken].name);
  const std::vector<Difference> differences = compare_hosts(cluster).differences;
  // The port's state, and the list of rails.
  CHECK(differences.size() == 2);
  for (const Difference& difference : differences)
    CHECK(difference.hosts == Strings{cluster.hosts[broken].name});
}

TEST_CASE("a layout that two hosts share is a design, and one host's own is a wrong slot") {
  Cluster cluster = simulated_cluster({5, 8}, 8);
  cluster.hosts[0].gpus[6].rail_distance += 100;
  CHECK(gpus_with_no_rail_beside(cluster).empty());
  cluster.hosts[3].gpus[6].rail_distance += 100;
  CHECK(gpus_with_no_rail_beside(cluster) == std::set<HostGpu>{{"node0", 6}, {"node3", 6}});
}

}  // namespace shakedown
