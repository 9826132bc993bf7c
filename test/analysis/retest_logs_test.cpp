// What a retest clears of nccl-tests' logs.

#include "analysis/retest/retests.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

using Change = std::function<void(Run& first, Run& later)>;

Judged judge_retested(const std::string& first, const std::string& later, const Change& change = {}) {
  const JudgeOptions options{.rails = Rails{8, 400}};
  Inputs inputs = inputs_of(first, "first");
  add_retest(inputs, inputs_of(later, "later"));
  if (change) change(inputs.runs.front(), inputs.runs.back());
  apply_retests(inputs, options);
  return judge_inputs(std::move(inputs), options);
}

/// Up to the row of 16 GiB.
std::string before_the_last_row(const std::string& log) {
  return log.substr(0, log.rfind('\n', log.rfind("17179869184")) + 1);
}

TEST_CASE("a crash is cleared only by a retest that gets past it, on the same adapters") {
  const std::string healthy = NcclTestsLog{.busbw_gb_s = {470, 475, 480}}.text();
  const std::string crashed =
      before_the_last_row(healthy) + "a: Test NCCL failure common.cu:1 'remote process exited'\n";
  CHECK(judge_retested(crashed, healthy).hosts() == "a, b");

  const std::string shorter = before_the_last_row(healthy) + "# Out of bounds values : 0 OK\n";
  CHECK(judge_retested(crashed, shorter).report.verdict == Verdict::fail);
  CHECK_THAT(judge_retested(crashed, shorter).messages("not_compared"),
             says("the retest did not measure 16 GiB"));

  const std::string command = "mpirun -x NCCL_IB_HCA=mlx5_0,mlx5_1,mlx5_2 all_reduce_perf\n";
  CHECK_THAT(judge_retested(crashed, command + healthy).messages("not_compared"), says("fewer adapters"));
}

TEST_CASE("a launch that died before it listed its devices is cleared by its host's retest") {
  const std::string dead =
      "# Collective test starting: all_reduce_perf\n# nThread 1 nGpus 1 minBytes 8 maxBytes 1024 step: "
      "2(factor)\n#\n"
      "# Using devices\na: Test CUDA failure common.cu:892 'system not yet initialized'\n";
  CHECK(judge_retested(dead, NcclTestsLog{.busbw_gb_s = {480}}.text()).hosts() == "a, b");
  CHECK(
      judge_retested(dead, NcclTestsLog{.hosts = {"b", "c"}, .busbw_gb_s = {480}}.text()).host("a").status ==
      Verdict::fail);
}

TEST_CASE("with one GPU on each host, a slow one is not cleared by another") {
  const std::string slow = NcclTestsLog{.gpus_per_node = 1, .busbw_gb_s = {10}}.text();
  const std::string fast = NcclTestsLog{.gpus_per_node = 1, .busbw_gb_s = {48}}.text();
  const std::string elsewhere = replaced(fast, "[0000:", "[0001:");
  CHECK(judge_retested(slow, fast).result("allreduce 2x1").status == Status::pass);
  CHECK_THAT(judge_retested(slow, elsewhere).messages("not_compared"), says("used another GPU"));
  CHECK(judge_retested(slow, elsewhere).report.verdict == Verdict::fail);
}

TEST_CASE("a wrong value in a run that is split by host counts against all its hosts") {
  const std::string rows = NcclTestsLog{.hosts = {"a"}, .busbw_gb_s = {480}}.text();
  const std::string all = NcclTestsLog{.hosts = {"a", "b", "c"}, .busbw_gb_s = {480}}.text();
  const std::string log = "mpirun -x NCCL_TESTS_SPLIT=DIV8 all_reduce_perf\n" +
                          all.substr(0, all.find("#       size")) +
                          replaced(rows.substr(rows.find("#       size")), ": 0 OK", ": 7 FAILED");
  CHECK(judge_text(log).hosts() == "a FAIL retest, b FAIL retest, c FAIL retest");
  CHECK(judge_text(log, {.without = {"a"}}).report.verdict == Verdict::fail);
}

TEST_CASE("a retest must be later, as long and in the same place") {
  const std::string slow = NcclTestsLog{.busbw_gb_s = {200}}.text();
  const std::string fast = NcclTestsLog{.busbw_gb_s = {480}}.text();
  const auto verdict_with = [&](double started, double seconds, const std::string& place) {
    return judge_retested(slow, fast,
                          [&](Run& first, Run& later) {
                            first.started_unix_time = 1000;
                            first.loads[""] = {{{"seconds", 600}}, "/scratch"};
                            later.started_unix_time = started;
                            later.loads[""] = {{{"seconds", seconds}}, place};
                          })
        .report.verdict;
  };
  CHECK(verdict_with(2000, 600, "/scratch") == Verdict::pass);
  CHECK(verdict_with(999, 600, "/scratch") == Verdict::fail);
  CHECK(verdict_with(2000, 60, "/scratch") == Verdict::fail);
  CHECK(verdict_with(2000, 600, "/tmp") == Verdict::fail);
}

TEST_CASE("a retest must use the same GPUs and the same type") {
  const std::string slow = NcclTestsLog{.gpus_per_node = 2, .busbw_gb_s = {10}}.text();
  const std::string fast = NcclTestsLog{.gpus_per_node = 2, .busbw_gb_s = {110}}.text();
  CHECK(judge_retested(slow, fast).report.faults.empty());
  CHECK_THAT(judge_retested(slow, replaced(fast, "[0000:", "[0001:")).messages("not_compared"),
             says("another GPU"));
  CHECK_THAT(judge_retested(slow, replaced(fast, "float", "int32")).messages("not_compared"),
             says("the type float"));
}

TEST_CASE("a port that lost its link holds its host at any speed, until that port has run again") {
  const std::string lost =
      "b:41:48 [0] transport/net_ib.cc:203 NCCL WARN NET/IB : mlx5_3:1 Got non-fatal async event: port "
      "error(10)\n" +
      NcclTestsLog{.busbw_gb_s = {480}}.text();
  CHECK(judge_text(lost, {.rails = Rails{8, 400}}).hosts() == "a, b INCOMPLETE repair");
  CHECK(judge_retested(lost, NcclTestsLog{.hosts = {"b"}, .busbw_gb_s = {480}}.text()).host("b").action ==
        Action::repair);
  CHECK(judge_retested(lost, NcclTestsLog{.busbw_gb_s = {481}}.text()).hosts() == "a, b");
}

}  // namespace
}  // namespace shakedown
