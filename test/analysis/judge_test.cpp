#include "analysis/judge/judge.h"

#include <cmath>

#include "lib/model/profile/profile_file.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

Strings statuses_of(const Judged& judged) {
  Strings statuses;
  for (const Result& result : judged.report.results) statuses.push_back(name_of(result.status));
  return statuses;
}

/// A run in which every case reaches `share(case)` of what healthy hardware with eight rails allows.
Judged judge_simulated(const Manifest& manifest, const std::function<double(const Case&)>& share,
                       const JudgeOptions& options = {}) {
  const Scratch scratch;
  const auto busbw = [&](const Case& planned, const std::vector<int>&) {
    const NodeLinks links{.rails = 8, .rail_gb_s = 50, .nvlink_gb_s = 450, .nvlink_reduces = true};
    return planned.shape().ranks() == 1
               ? 1000
               : share(planned) * ceiling_of(parse_collective(planned.test), planned.shape(), links).expected;
  };
  simulate_run(scratch / "r.h5", manifest, {busbw, {}});
  return judge_file(scratch / "r.h5", options);
}

}  // namespace

TEST_CASE("the reference cluster misses two targets that four rails could never reach") {
  const Judged judged =
      judge_file(fixture("collectives.csv"), {.profile = "h100-pdf", .rails = Rails{4, 400}});
  CHECK(judged.report.verdict == Verdict::fail);
  CHECK(statuses_of(judged) ==
        split("FAIL PASS FAIL FAIL FAIL FAIL FAIL FAIL EVIDENCE EVIDENCE EVIDENCE EVIDENCE", " "));
  const std::vector<double> ceilings{50, 150, 350, 375, 50, 75, 87.5, 46.875, 200, 200, 200, 50};
  for (std::size_t index = 0; index < ceilings.size(); ++index) {
    CHECK(judged.report.results[index].ceiling.expected == Approx(ceilings[index]));
  }
  CHECK(judged.subjects("target_unreachable") == Strings{"allreduce 2x8", "alltoall 2x8"});
  CHECK_THAT(judged.messages("target_unreachable"),
             says("375.00. It needs 6 rails") && says("46.88. It needs 7 rails"));
  CHECK(judged.subjects("marginal") == Strings{"allreduce 2x4"});
  CHECK(judged.result("allreduce 2x8").scale == Approx(7.48).margin(0.005));
  CHECK(judged.result("allreduce 2x4").wire_gb_s == Approx(191.5).margin(0.05));
  CHECK_THAT(judged.messages("busbw_above_rails"),
             says("On the wire it is 188.72 GB/s, 94.4% of the ceiling"));

  CHECK(judge_file(fixture("collectives.csv"), {.profile = "h100-pdf", .rails = Rails{8, 400}})
            .subjects("target_unreachable")
            .empty());
  CHECK(std::isnan(
      judge_file(fixture("collectives.csv"), {.profile = "h100-pdf"}).report.results[0].ceiling.expected));
  CHECK(statuses_of(judge_file(fixture("rdma.csv"), {.profile = "h100-pdf"})) ==
        split("PASS FAIL FAIL FAIL PASS FAIL FAIL FAIL", " "));
}

TEST_CASE("under an sxm profile no shape passes at any speed, and a healthy cluster passes") {
  const Manifest manifest =
      simulated_manifest(simulated_cluster({5, 8}, 8), "--nodes 1,2,3,5 --pxn on -b 16G");
  for (const char* profile : {"h100-sxm", "h200-sxm", "a100-sxm"}) {
    const Judged slow = judge_simulated(manifest, [](const Case&) { return 0.1; }, {.profile = profile});
    for (const Result& result : slow.report.results) {
      CAPTURE(profile, result.subject());
      CHECK(result.status == (result.measurement->shape.ranks() == 1 ? Status::evidence : Status::fail));
    }
  }
  const Judged healthy = judge_simulated(manifest, [](const Case&) { return 0.85; });
  CHECK(healthy.report.profile->name == "h100-sxm");
  CHECK(healthy.report.verdict == Verdict::pass);
  CHECK(healthy.report.findings.size() == healthy.subjects("busbw_above_rails").size());
}

TEST_CASE("a host that has lost its rails does not lower its own bar") {
  Cluster cluster = simulated_cluster({2, 8}, 8);
  for (std::size_t port = 4; port < 8; ++port) cluster.hosts[1].ports[port].state = "DOWN";
  const Judged judged = judge_simulated(simulated_manifest(cluster, "--nodes 2 --gpus 8 --pxn on -b 16G"),
                                        [](const Case&) { return 0.48; });
  CHECK(judged.result("allgather 2x8").threshold == Approx(280));
  CHECK(judged.result("allgather 2x8").status == Status::fail);
  CHECK_THAT(judged.messages("environment_differs"), says("port mlx5_4 is down"));
}

TEST_CASE("limits gate one variant, and a case measured once is the baseline of both") {
  const Manifest manifest =
      simulated_manifest(simulated_cluster({2, 8}, 8), "--collectives allreduce,alltoall -b 16G");
  const Judged judged = judge_simulated(manifest, [](const Case& planned) {
    return planned.variant == "pxn_on" ? 0.8 : planned.test == "alltoall" ? 0.4 : 0.803;
  });
  CHECK(judged.report.verdict == Verdict::pass);
  const Result& off = judged.result("alltoall 2x8", "pxn_off");
  CHECK(off.status == Status::evidence);
  CHECK(off.scale == Approx(37.5 / 40));
  CHECK(off.against_variant->ratio == Approx(0.5));
  CHECK(off.against_variant->outcome == Comparison::Outcome::worse);
  CHECK(judged.result("allreduce 2x8", "pxn_off").against_variant->outcome == Comparison::Outcome::same);
  CHECK(std::isnan(judged.result("allreduce 1x1").scale));
  CHECK(judged.result("allreduce 1x2").scale == 1);
  CHECK(judged.result("allreduce 2x8", "pxn_on").node_scale == Approx(750.0 / 700));
}

TEST_CASE("a profile is picked by PCI id, and a rehearsal never passes one") {
  Manifest manifest = simulated_manifest(simulated_cluster({1, 8}, 8), "--gpus 8 -b 16G");
  const auto fast = [](const Case&) { return 0.9; };
  manifest.cluster.rehearsal = true;
  CHECK(judge_simulated(manifest, fast).report.verdict == Verdict::incomplete);
  manifest.cluster.rehearsal = false;
  manifest.cluster.hosts[0].gpus[0].pci_id = "10de:2331";
  CHECK(judge_simulated(manifest, fast).report.profile->name == "h100-pcie");
  CHECK_THAT(judge_simulated(manifest, fast, {.profile = "h100-sxm"}).messages("environment_differs"),
             says("it was written for"));
  CHECK(judge_text(NcclTestsLog{.gpu = "NVIDIA H200 NVL"}.text()).report.profile->name == "h200-nvl");
  CHECK_FALSE(judge_text(NcclTestsLog{.gpu = "NVIDIA H2000"}.text()).report.profile);
}

TEST_CASE("the statistic, the tolerance and the length of the sweep decide as documented") {
  const Scratch scratch;
  const std::string log = NcclTestsLog{.busbw_gb_s = {400, 300, 310, 290}}.text();
  const auto result_of = [&](const std::string& limit) {
    const Path profile = scratch.put("p.yaml", "limits: [{test: allreduce, unit: GB/s, " + limit + "}]");
    const Judged judged = judge_text(log, {.profile = profile});
    return std::pair(judged.report.results[0].status, judged.report.results[0].value);
  };
  CHECK(result_of("min: 400") == std::pair(Status::pass, 400.0));
  CHECK(result_of("min: 400.01") == std::pair(Status::fail, 400.0));
  CHECK(result_of("min: 404, tolerance: 1%") == std::pair(Status::pass, 400.0));
  CHECK(result_of("min: 305, statistic: plateau") == std::pair(Status::fail, 300.0));
  CHECK(result_of("min: 305, statistic: 8G") == std::pair(Status::pass, 310.0));
  CHECK(result_of("min: 305, statistic: 32G").first == Status::skip);
  CHECK(result_of("min: 500, from_size: 32G").first == Status::skip);
}

TEST_CASE("a peak does not hide a collapse, and an impossible figure does not pass") {
  const Judged collapsed = judge_text(NcclTestsLog{.busbw_gb_s = {480, 470, 100}}.text());
  CHECK(collapsed.report.verdict == Verdict::fail);
  CHECK_THAT(collapsed.messages("bandwidth_collapse"), says("falls to 100.00 at 16 GiB"));
  const Judged impossible = judge_text(NcclTestsLog{.busbw_gb_s = {480}}.text(), {.rails = Rails{4, 400}});
  CHECK(impossible.report.verdict == Verdict::incomplete);
  CHECK_THAT(impossible.messages("inconsistent_input"), says("above the hard bound"));
}

TEST_CASE("rails that are only guessed can pass a result, but not fail it") {
  const std::string log = NcclTestsLog{.test = "alltoall", .gpus_per_node = 1, .busbw_gb_s = {11}}.text();
  CHECK(judge_text(log).report.results[0].status == Status::error);
  CHECK(judge_text(NcclTestsLog{.test = "alltoall", .gpus_per_node = 1, .busbw_gb_s = {9, 1}}.text())
            .report.verdict == Verdict::fail);
  CHECK(judge_text(log, {.rails = Rails{1, 100}}).report.results[0].status == Status::pass);
  CHECK(judge_text(log, {.profile = "h100-sxm"}).report.results[0].status == Status::fail);
}

TEST_CASE("a case that its limit never judged does not pass on the strength of the others") {
  const std::string good = NcclTestsLog{.hosts = {"a"}, .busbw_gb_s = {480}}.text();
  const std::string table = "collective,shape,variant,size,busbw\nallreduce,1x8,PXN on,16G,480\n";
  const auto verdict = [](const std::string& text) {
    return judge_text(text, {.profile = "h100-sxm"}).report.verdict;
  };
  REQUIRE(verdict(table) == Verdict::pass);
  CHECK(verdict(table + "allreduce,2x8,off,16G,1\n") == Verdict::incomplete);
  CHECK(verdict(table + "allreduce,1x8,on,16G,20\n") == Verdict::fail);
  CHECK(verdict(table + "allreduce,2x8,on,16G,1400\n") == Verdict::incomplete);
  CHECK(verdict(table + "hypercube,2x8,on,16G,0.5\n") == Verdict::incomplete);
  const Judged mixed = judge_text(
      good +
      NcclTestsLog{.hosts = {"b"}, .gpus_per_node = 4, .busbw_gb_s = {20}, .gpu = "NVIDIA H100 PCIe"}.text());
  CHECK(mixed.result("allreduce 1x4").floor);
  CHECK_THAT(mixed.report.headline().english(), says("speed not judged for allreduce"));
}

TEST_CASE("a limit judges a collective on one rank only if it states both counts") {
  const Scratch scratch;
  const auto judged = [&](const std::string& limit, const std::string& rows) {
    const Path profile = scratch.put("p.yaml", "limits: [{min: 300, unit: GB/s, " + limit + "}]");
    return judge_text("collective,shape,hosts,busbw_gb_s\n" + rows, {.profile = profile});
  };
  CHECK(judged("test: allreduce, nodes: 1", "allreduce,1x1,a,0.01\nallreduce,1x8,a,470\n").hosts() == "a");
  CHECK(judged("test: allreduce", "allreduce,1x1,a,0.01\n").report.verdict == Verdict::incomplete);
  // A copy within a GPU is fast enough for any limit.
  CHECK(judged("test: sendrecv", "sendrecv,1x1,a,1200\nsendrecv,1x8,b,360\n").hosts() ==
        "a INCOMPLETE retest, b");
  CHECK(judged("test: sendrecv, nodes: 1, gpus_per_node: 1", "sendrecv,1x1,a,200\n").report.verdict ==
        Verdict::fail);
}

TEST_CASE("a verdict covers the programs given, unless it must be complete") {
  const std::string rdma = "test,value,unit\nib_write_bw,49,GB/s\nib_read_bw,49,GB/s\nib_write_lat,1,us\n";
  CHECK_THAT(judge_text(rdma, {.profile = "h100-pdf"}).report.missing.at(0).english(),
             says("requires ib_read_lat"));
  CHECK(judge_text(rdma + "ib_read_lat,3,us\n", {.profile = "h100-pdf"}).report.verdict == Verdict::pass);
  CHECK(judge_text(rdma + "ib_read_lat,3,us\n", {.profile = "h100-pdf", .complete = true}).report.verdict ==
        Verdict::incomplete);
}

TEST_CASE("a derived profile passes its own run, and fails a slower or a shorter one") {
  const Scratch scratch;
  const std::string good =
      NcclTestsLog{}.text() + NcclTestsLog{.test = "alltoall", .busbw_gb_s = {80}}.text();
  const JudgeOptions derived{
      .profile = scratch.put("p.yaml", to_yaml(derive_profile(inputs_of(good), "rack", 0.05)))};
  CHECK(judge_text(good, derived).report.verdict == Verdict::pass);
  CHECK(judge_text(good + NcclTestsLog{.busbw_gb_s = {330}}.text(), derived).report.verdict == Verdict::fail);
  CHECK(judge_text(NcclTestsLog{}.text(), derived).report.verdict == Verdict::incomplete);
  CHECK_THROWS_WITH(derive_profile(inputs_of(replaced(good, ": 0 OK", ": 1 FAILED")), "rack", 0.05),
                    says("known-good"));
}

}  // namespace shakedown
