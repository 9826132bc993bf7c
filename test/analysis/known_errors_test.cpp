#include "analysis/import/known_errors.h"

#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

std::string crashed_after(const std::string& line) {
  const std::string log = NcclTestsLog{.hosts = {"n1", "n2"}}.text();
  return log.substr(0, log.find("#       size")) + line +
         "\nn1: Test NCCL failure common.cu:958 'remote process exited or there was a network error / '\n";
}

TEST_CASE("every known error has a sample, and each sample is recognised as its own") {
  std::set<std::string> sampled;
  for (const std::string& row : split(fixture_text("known_errors.tsv"), "\n")) {
    CAPTURE(row);
    const std::optional<ErrorSighting> seen = recognise_error(row.substr(row.find('\t') + 1));
    REQUIRE(seen);
    CHECK(seen->error->id == row.substr(0, row.find('\t')));
    CHECK(has(Strings{"", "n1", "n2"}, seen->host));
    sampled.insert(seen->error->id);
  }
  CHECK(sampled.size() == known_errors().size());
  CHECK_FALSE(recognise_error("n1:1:1 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so"));
}

TEST_CASE("an error names its host, its device, its meaning and its check, and hides its echoes") {
  const Judged retries =
      judge_text(crashed_after("n2:7:9 [0] transport/net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer "
                               "192.0.2.1<4> with status=12 "
                               "opcode=0 len=0 vendor err 129 (Recv) hca mlx5_3"));
  CHECK(retries.subjects("known_error") == Strings{"n2 mlx5_3"});
  CHECK_THAT(retries.messages("known_error"),
             says("GID index") && says("vendor code 129") && says("Check: show_gids"));

  const Judged memlock = judge_text(crashed_after(
      "n2:7:9 [0] ibvwrap.cc:2 NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory"));
  CHECK(memlock.hosts() == "n1 INCOMPLETE retest, n2 FAIL configure");
  CHECK(memlock.subjects("suspect_link").empty());
  CHECK_THAT(memlock.causes().next_step.english(), says("ulimit -l"));

  CHECK(
      judge_text(
          "# nThread 1 nGpus 1 minBytes 8\nn7: Test CUDA failure common.cu:8 'system not yet initialized'\n")
          .hosts() == "n7 FAIL configure");
  // The command is at fault, and no host.
  CHECK(judge_text(crashed_after("n2: Test CUDA failure common.cu:8 'out of memory'")).hosts() ==
        "n1 INCOMPLETE configure, n2 INCOMPLETE configure");
}

TEST_CASE("a launch that never started is incomplete, and names its host") {
  const Scratch folder;
  folder.put("1.out", NcclTestsLog{.busbw_gb_s = {480}}.text());
  folder.put("2.out", "ssh: connect to host d port 22: No route to host\n");
  const Judged judged = judge_file(folder.root());
  CHECK(judged.report.verdict == Verdict::incomplete);
  CHECK(judged.hosts() == "a, b, d INCOMPLETE repair");
}

TEST_CASE("an error that a job survives matters only if no limit judges its speed") {
  const std::string fallback = "a:1:1 [0] NCCL INFO NET/OFI Selected Provider is tcp (found 1 nics)\n";
  CHECK(judge_text(fallback + NcclTestsLog{.busbw_gb_s = {480}}.text()).report.verdict == Verdict::pass);
  CHECK(judge_text(fallback + NcclTestsLog{.gpu = "GPU"}.text()).hosts() == "a INCOMPLETE configure, b");
}

TEST_CASE("our own runs get the same causes") {
  const Scratch scratch;
  const auto fail_one = [](const Case&, int rank, Entry& entry) {
    if (rank != 1) return;
    entry.event.kind = EventKind::error;
    entry.details = {{"step", "connecting"}, {"message", "cudaSetDevice failed: system not yet initialized"}};
  };
  simulate_run(scratch / "r.h5", simulated_manifest(simulated_cluster({2, 1}, 1), "--nodes 2 -b 1G -e 1G"),
               {[](const Case&, const std::vector<int>&) { return 40.0; }, fail_one});
  const Judged judged = judge_file(scratch / "r.h5");
  CHECK(judged.subjects("known_error") == Strings{"node1"});
  CHECK(judged.hosts() == "node0 INCOMPLETE retest, node1 FAIL configure");
}

TEST_CASE("a launch that died after a good one is not lost") {
  const std::string good = NcclTestsLog{.busbw_gb_s = {480}}.text();
  for (const char* line :
       {"Killed\n", "bash: mpirun: command not found\n", "^C\n", "Traceback (most recent call last):\n"}) {
    CHECK(judge_text(good + line).report.verdict == Verdict::incomplete);
  }
  CHECK(judge_text("bash: module: command not found\n" + good).report.verdict == Verdict::pass);
  CHECK(judge_text(good + "pdsh@head: n2: ssh exited with exit code 255\n").hosts() ==
        "a, b, n2 INCOMPLETE retest");
}

}  // namespace
}  // namespace shakedown
