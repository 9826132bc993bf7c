#include "lib/core/host_list.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

std::string info_line(const std::string& message) { return "a:1:1 [0] NCCL INFO " + message + "\n"; }

}  // namespace

TEST_CASE("a downgraded transport is the first cause, and a setting that healthy sites have is the last") {
  const std::string slow = NcclTestsLog{.busbw_gb_s = {12}}.text();
  const Judged sockets =
      judge_text(info_line("NCCL_TOPO_FILE set by environment to /t.xml") +
                     info_line("Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0") + slow,
                 {.rails = Rails{8, 400}});
  CHECK(sockets.report.findings.at(0).kind == FindingKind::transport_downgrade);
  const Messages& causes = sockets.causes().likely;
  CHECK_THAT(causes.at(0).english(), says("TCP sockets"));
  CHECK_THAT(causes.back().english(), says("NCCL_TOPO_FILE=/t.xml"));
  CHECK_THAT(sockets.causes().next_step.english(), says("NCCL_IB_DISABLE"));
  CHECK_THAT(judge_text(info_line("Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0") + slow)
                 .causes()
                 .likely.at(0)
                 .english(),
             says("without GPUDirect"));
}

TEST_CASE("a profile can require a transport, which must be shown and not presumed") {
  const Scratch scratch;
  const JudgeOptions strict{.profile = scratch.put("p.yaml", "extends: h100-sxm\ntransport: gpudirect\n")};
  const std::string fast = NcclTestsLog{.busbw_gb_s = {480}}.text();
  const std::string link = "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0";
  CHECK(judge_text(info_line(link + "/GDRDMA") + fast, strict).report.verdict == Verdict::pass);
  CHECK(judge_text(info_line(link) + fast, strict).report.verdict == Verdict::fail);
  CHECK(judge_text(fast, strict).report.verdict == Verdict::incomplete);
}

TEST_CASE("a folder of pair logs names the bad host, counting the pairs that crashed or hung") {
  const Scratch folder;
  for (const Round& round : all_pairs(8)) {
    for (const HostGroup& pair : round) {
      const Strings hosts{fmt::format("gpu{:02}", pair[0]), fmt::format("gpu{:02}", pair[1])};
      const int partner = pair[0] == 3 ? pair[1] : pair[1] == 3 ? pair[0] : -1;
      std::string log =
          NcclTestsLog{.hosts = hosts, .busbw_gb_s = {partner >= 0 && partner < 6 ? 200.0 : 470.0 + pair[0]}}
              .text();
      if (partner == 0 || partner == 1) log.resize(log.find("#       size"));
      if (partner == 1) log += "gpu03: Test NCCL failure all_reduce.cu:1 'remote process exited'\n";
      folder.put(join(hosts, "_") + ".log", log);
    }
  }
  folder.put("README.md", "The pairs of rack 7.\n");
  const Judged judged = judge_file(folder.root());
  CHECK(judged.subjects("suspect_host") == Strings{"gpu03"});
  CHECK_THAT(judged.messages("suspect_host"), says("5 of its 7 partners") && says("2 crashed or hung"));
  CHECK(judged.subjects("suspect_link").empty());
  CHECK(judged.report.exclude == Strings{"gpu03"});
  CHECK(judged.inputs->ignored.size() == 1);
}

TEST_CASE("with two hosts it cannot tell which") {
  const Judged judged = judge_text(NcclTestsLog{.busbw_gb_s = {200}}.text(), {.rails = Rails{8, 400}});
  CHECK(judged.subjects("suspect_host").empty());
  CHECK_THAT(judged.messages("suspect_link"), says("With only two hosts, the test cannot tell which"));
}

TEST_CASE("a search narrows a slow host to the GPUs on its slow rail") {
  const Scratch scratch;
  const auto busbw = [](const Case& planned, const std::vector<int>& ranks) {
    return (planned.diagnostic ? 24 : 350) * (has(ranks, 28) || has(ranks, 29) ? 0.5 : 1);
  };
  simulate_run(scratch / "r.h5", simulated_manifest(simulated_cluster({5, 8}, 4), "--locate"), {busbw, {}});
  const Judged judged = judge_file(scratch / "r.h5");
  CHECK(judged.subjects("suspect_host") == Strings{"node3"});
  CHECK(judged.subjects("suspect_rail") == Strings{"node3 GPU 4 beside mlx5_2", "node3 GPU 5 beside mlx5_2"});
  CHECK(judged.result("allreduce 2x1").status == Status::evidence);
}

TEST_CASE("port counters show errors and an idle rail") {
  const Scratch scratch;
  const auto count = [](const Case&, int rank, Entry& entry) {
    if (rank == 8) {
      entry.details["traffic"] = HostTraffic{{"mlx5_0", {{"sent_bytes", 8 * gib}, {"errors", 3}}},
                                             {"mlx5_1", {{"sent_bytes", gib}}},
                                             {"mlx5_2", {}}};
    }
  };
  simulate_run(scratch / "r.h5",
               simulated_manifest(simulated_cluster({2, 8}, 4),
                                  "--nodes 2 --gpus 8 --pxn on --collectives alltoall -b 8G"),
               {[](const Case&, const std::vector<int>&) { return 10.0; }, count});
  const Judged judged = judge_file(scratch / "r.h5");
  CHECK(judged.subjects("port_errors") == Strings{"node1 mlx5_0"});
  CHECK(judged.subjects("rail_imbalance") == Strings{"node1 mlx5_1"});
  CHECK(has(judged.causes().likely, "port errors (node1 mlx5_0)"));
}

TEST_CASE("a baseline shows changes beyond noise, and what else changed") {
  const auto run = [](const char* version, double allreduce, double alltoall) {
    return inputs_of(info_line(std::string("NCCL version ") + version) +
                     NcclTestsLog{.busbw_gb_s = {allreduce}}.text() +
                     NcclTestsLog{.test = "alltoall", .busbw_gb_s = {alltoall}}.text());
  };
  const Inputs before = run("2.21.5", 480, 80);
  const Judged judged = judge_inputs(run("2.28.9", 476, 60), {}, &before);
  CHECK(judged.result("allreduce 2x8").against_baselines.at(0).outcome == Comparison::Outcome::same);
  CHECK(judged.subjects("regression") == Strings{"alltoall 2x8"});
  CHECK(judged.messages("environment_differs") == "NCCL went from 2.21.5 to 2.28.9\n");
}

TEST_CASE("host lists are in Slurm's form") {
  CHECK(host_list({"gpu03", "gpu01", "login", "gpu02", "gpu07", "n9", "n10"}) ==
        "gpu[01-03,07],login,n[9-10]");
  CHECK(host_list({"0016"}) == "0016");
  CHECK(expand_hosts("r[1-2]n[09-10], login;[redacted]") ==
        Strings{"r1n09", "r1n10", "r2n09", "r2n10", "login", "[redacted]"});
  CHECK_THROWS_WITH(expand_hosts("gpu[1-"), says("never closed"));
  CHECK_THROWS_WITH(expand_hosts("gpu[0-99999999999]"), says("limit"));
}

}  // namespace shakedown
