#include "analysis/report/document.h"
#include "test/support/catch.h"
#include "test/support/fleet.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"

namespace shakedown {

namespace {

Strings items_with(const NodeVerdict& node, Status status) {
  Strings items;
  for (std::size_t index = 0; index < node.items.size(); ++index) {
    if (node.items[index].status == status) items.push_back(node_items()[index]);
  }
  return items;
}

Judged judge_nodes(const Cluster& cluster, const std::string& flags, const Departures& departures = {},
                   const JudgeOptions& options = {},
                   const std::function<void(const Case&, int, Entry&)>& tamper = {}) {
  const Scratch scratch;
  simulate_node_check(scratch / "nodes.h5", cluster, flags, departures, tamper);
  return judge_file(scratch / "nodes.h5", options);
}

Departures on_one_gpu(const std::string& name, double value) {
  return [=](const FigurePlace& place, double healthy) {
    return place.name == name && place.host == 1 && place.device == 5 ? value : healthy;
  };
}

TEST_CASE("nodes like the reference cluster's fail four items of the vendor's sheet, and none of h100-sxm") {
  const Judged judged = judge_nodes(reference_cluster(), "", as_in_the_reference, {"h100-pdf"});
  CHECK(judged.report.verdict == Verdict::fail);
  REQUIRE(judged.report.nodes.size() == 2);
  for (const NodeVerdict& node : judged.report.nodes) {
    CHECK(items_with(node, Status::fail) == Strings{"compute", "nccl", "stress", "rdma"});
  }
  const std::string text = render_text(compose(judged.report), Language("en"));
  for (const char* part :
       {"0012: Suite: 9/13 PASS", "0016: Suite: 9/13 PASS", "FAIL compute: gemm_tf32_burst on GPU 7 is",
        "below 444.00 TFLOPS", "gemm_spread is 4.20%: above 3.00%", "below 405.00 GB/s at 1 MiB; at 2 GiB",
        "stress_temperature_spread is 10.50 C: above 5.00 C", "(sw_power_cap)",
        "ib_read_bw mlx5_0 is 44.36 GB/s: 5.6% below 47.00 GB/s", "port_rate on mlx5_4 is 100.00 Gb/s"}) {
    CHECK_THAT(text, says(part));
  }
  const Judged fairly = judge_nodes(reference_cluster(), "", as_in_the_reference);
  CHECK(fairly.report.verdict == Verdict::pass);
  CHECK(fairly.report.nodes[0].passed() == 13);
}

TEST_CASE("one bad figure fails its item on its node, names its GPU, and touches nothing else") {
  const auto [name, value] = GENERATE(table<std::string, double>({{"pcie_width", 8},
                                                                  {"power_limit", 500},
                                                                  {"ecc_uncorrected", 1},
                                                                  {"hbm_read", 2000},
                                                                  {"nvlink_active", 17},
                                                                  {"peer_bandwidth", 200},
                                                                  {"gemm_bf16", 400},
                                                                  {"stress_throttled", 2},
                                                                  {"stress_errors", 1},
                                                                  {"training_faults", 1}}));
  const Judged judged =
      judge_nodes(simulated_cluster({2, 8}, 8), "--nccl-stepfactor 2048", on_one_gpu(name, value));
  CHECK(judged.report.verdict == Verdict::fail);
  CHECK(judged.report.nodes[0].passed() == 13);
  CHECK(items_with(judged.report.nodes[1], Status::fail) == Strings{Test(name)->item});
  CHECK_THAT(render_text(compose(judged.report), Language("en")), says(name + " on GPU 5"));
}

TEST_CASE("in a large fleet GPUs that read alike share a group, and the one that differs is still named") {
  const Departures late = [](const FigurePlace& place, double healthy) {
    return place.name == "ecc_uncorrected" && place.host == 66 && place.device == 1 ? 3 : healthy;
  };
  const Judged judged = judge_nodes(simulated_cluster({67, 4}, 0), "--only health", late);
  const Result& result = judged.result("ecc_uncorrected");
  CHECK(result.groups.size() == 68);
  CHECK(result.measurement->groups[0].endpoints == Strings{"GPU 0,1,2,3"});
  CHECK(result.group->endpoints == Strings{"GPU 1"});
  CHECK(std::ranges::count(judged.report.hosts, Verdict::fail, &HostVerdict::status) == 1);
  CHECK(judged.host("node66").status == Verdict::fail);
}

TEST_CASE("in a large fleet each GPU has its vote, though those that agree share a group") {
  const Departures odd = [](const FigurePlace& place, double healthy) {
    return place.name == "corruption_vote" && place.host == 66 && place.device == 1 ? 1 : healthy;
  };
  const Judged judged = judge_nodes(simulated_cluster({67, 4}, 0), "--only corruption", odd);
  CHECK(judged.result("corruption_vote").groups.size() == 68);
  REQUIRE(judged.report.faults.size() == 1);
  CHECK(judged.report.faults[0].where.text().english() == "node66 GPU 1");
  CHECK_THAT(judged.report.faults[0].summary.english(), says("267 like GPUs agree"));
}

TEST_CASE("a passing slowdown, and errors from long ago, fail nothing") {
  const auto [name, value] =
      GENERATE(table<std::string, double>({{"stress_throttled", 0.003}, {"pcie_replays", 174}}));
  CHECK(judge_nodes(simulated_cluster({2, 8}, 8), "--nccl-stepfactor 2048", on_one_gpu(name, value))
            .report.verdict == Verdict::pass);
}

TEST_CASE("a GPU that passes but lags the fleet is an outlier") {
  const Judged judged =
      judge_nodes(simulated_cluster({3, 8}, 8), "--nccl-stepfactor 2048", on_one_gpu("hbm_copy", 2700));
  CHECK(judged.report.verdict == Verdict::pass);
  CHECK(judged.subjects("outlier") == Strings{"node1 GPU 5"});
}

TEST_CASE("what was not measured never passes") {
  const Cluster cluster = simulated_cluster({2, 8}, 8);
  SECTION("a sensor with no reading") {
    const Judged judged = judge_nodes(cluster, "", on_one_gpu("stress_temperature", unknown));
    CHECK(items_with(judged.report.nodes[1], Status::error) == Strings{"stress"});
    CHECK(judged.report.verdict == Verdict::incomplete);
  }
  SECTION("a required item left out") {
    CHECK(judge_nodes(cluster, "--skip stress").report.verdict == Verdict::incomplete);
    CHECK(judge_nodes(cluster, "--skip dcgm").report.verdict == Verdict::pass);
  }
  SECTION("a stress that is shorter than the profile's") {
    const auto brief = [](const FigurePlace& place, double healthy) {
      return place.name == "stress_duration" ? 60 : healthy;
    };
    CHECK(judge_nodes(cluster, "--only stress", brief, {"h100-pdf"}).result("stress_duration").status ==
          Status::skip);
  }
  SECTION("a row that went missing") {
    const Judged judged = judge_nodes(cluster, "", {}, {}, [](const Case& planned, int rank, Entry& entry) {
      if (planned.test == "compute" && rank == 3) entry.samples.pop_back();
    });
    CHECK(items_with(judged.report.nodes[0], Status::error) == Strings{"compute"});
  }
  SECTION("the fabric, by node_check's own collectives") {
    CHECK_THAT(join(judge_nodes(cluster, "", {}, {.complete = true}).report.missing).english(),
               says("requires allreduce"));
  }
}

TEST_CASE("a host that has lost a GPU or a rail, or has another VBIOS, fails") {
  Cluster cluster = simulated_cluster({3, 8}, 8);
  cluster.hosts[0].ports[2].rate_gbit_s = 200;
  cluster.hosts[1].gpus.pop_back();
  cluster.ranks[15].gpu = -1;
  const Judged judged =
      judge_nodes(cluster, "--only info,rdma", {}, {}, [](const Case& planned, int rank, Entry& entry) {
        if (planned.test == "info" && rank == 20) {
          entry.details["notes"]["data"]["gpu_identity"]["vbios"] = "96.00.00.00.01";
        }
      });
  CHECK(items_with(judged.report.nodes[0], Status::fail) == Strings{"rdma"});
  CHECK_THAT(judged.result("gpu_count").reason.english(), says("the profile expects 8"));
  CHECK(judged.result("gpu_count").group->hosts == Strings{"node1"});
  CHECK_THAT(judged.result("gpus_unlike").reason.english(), says("96.00.00.00.01 on GPU 4"));
}

TEST_CASE("a rail that is down on the only host is missed") {
  Cluster cluster = simulated_cluster({1, 8}, 8);
  const auto down = GENERATE(1U, 4U);
  for (std::size_t port = 0; port < down; ++port) cluster.hosts[0].ports[port].state = "DOWN";
  CHECK(judge_nodes(cluster, "--only info,rdma").result("rail_count").status == Status::error);
  CHECK(judge_nodes(cluster, "--only info,rdma", {}, {"h100-sxm"}).result("rail_count").status ==
        Status::fail);
  CHECK(
      judge_nodes(cluster, "--only info,rdma", {}, {"h100-sxm", Rails{4, 400}}).result("rail_count").status ==
      Status::evidence);
}

TEST_CASE("an acceptance is complete only if every host was in every part") {
  const Scratch scratch;
  simulate_node_check(scratch / "nodes.h5", simulated_cluster({2, 8}, 8), "--nccl-stepfactor 2048");
  simulate_rdma_matrix(scratch / "rails.h5", simulated_cluster({3, 8}, 8), "--tests ib_write_bw");
  const std::string missing = join(judge_file(scratch.root(), {.complete = true}).report.missing).english();
  CHECK_THAT(missing, says("no result for nodes covers node2"));
  CHECK_THAT(missing, says("no result for collectives covers node0, node1, node2"));
  CHECK_THAT(missing, !says("for RDMA"));
}

std::string dcgm_output(int version, const std::string& category, const std::string& test) {
  return fmt::format(
      R"(Successfully ran diagnostic.{{"DCGM {}Diagnostic": {{"test_categories": [{{"category": "{}", "tests": [null, {{"name": "t", {}}}]}}]}}}})",
      version == 3 ? "GPU " : "", category, test);
}

TEST_CASE("DCGM's optional plugin holds nothing up, and persistence mode is a setting") {
  const std::string memory = R"("results": [{"entity_id": 0, "status": "Pass"}])";
  const auto beside = [&](const std::string& name, const std::string& outcome) {
    return judge_text(dcgm_output(
        4, "Hardware",
        fmt::format(R"({}}}, {{"name": "{}", "results": [{{"entity_id": 0, {}}}])", memory, name, outcome)));
  };
  CHECK(beside("nccl_tests", R"("status": "Skip")").report.verdict == Verdict::pass);
  CHECK(beside("pcie", R"("status": "Skip")").report.verdict == Verdict::incomplete);
  const Judged off =
      beside("software",
             R"("status": "Warn", "warnings": [{"warning": "Persistence mode for GPU 0 is disabled."}])");
  CHECK(off.result("dcgm software").status == Status::fail);
  CHECK_THAT(off.result("dcgm software").reason.english(), says("nvidia-smi -pm 1"));
}

TEST_CASE("DCGM's output passes only where its hardware tests ran and passed") {
  const auto status = [](const std::string& text) { return judge_text(text).report.results.back().status; };
  CHECK(status(dcgm_output(3, "Hardware", R"("results": [{"gpu_ids": "0,1", "status": "PASS"}])")) ==
        Status::pass);
  CHECK(status(dcgm_output(
            3, "Hardware",
            R"("results": [{"gpu_id": "0", "status": "Pass"}, {"gpu_id": "1", "status": "Skip"}])")) ==
        Status::skip);
  CHECK(status(dcgm_output(3, "Deployment", R"("results": [{"status": "Pass"}])")) == Status::skip);
  CHECK(status(dcgm_output(3, "Hardware",
                           R"("results": [{"gpu_id": "0", "status": "Pass", "warnings": "no memory"}])")) ==
        Status::error);
  CHECK(status(dcgm_output(
            4, "Hardware",
            R"("results": [{"entity_id": 0, "status": "Pass"}], "test_summary": {"status": "Fail"})")) ==
        Status::fail);
  CHECK(status(dcgm_output(4, "Hardware", R"("results": [{"entity_id": 0, "status": "Fine"}])")) ==
        Status::error);
  CHECK(status(dcgm_output(4, "Hardware", R"("outcomes": [{"status": "Pass"}])")) == Status::error);
  CHECK(judge_text(R"({"DCGM Diagnostic": {"runtime_error": "stopped"}})").result("dcgm runtime").status ==
        Status::error);
  CHECK(status(R"({"DCGM Diagnostic": {"test_categories": [)") == Status::error);

  const Judged failed = judge_file(fixture("dcgm.json"));
  CHECK(failed.result("dcgm software").status == Status::pass);
  CHECK(failed.result("dcgm targeted_power").group->gpus == std::vector{1});
  CHECK_THAT(failed.result("dcgm targeted_power").reason.english(), says("too hot"));
}

}  // namespace

}  // namespace shakedown
