#include <random>

#include "lib/model/collective.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

std::string with_prefix(const std::string& log, const std::string& prefix) {
  return prefix + replaced(log, "\n", "\n" + prefix);
}

std::vector<double> values_of(const Inputs& inputs) {
  std::vector<double> values;
  for (const Point& point : inputs.runs.at(0).measurements.at(0).groups.at(0).points) {
    values.push_back(point.value);
  }
  return values;
}

}  // namespace

TEST_CASE("random logs of any year give back their collective, shape and figures, through any wrapping") {
  std::mt19937 random(6);
  const auto pick = [&](int least, int most) {
    return static_cast<std::size_t>(std::uniform_int_distribution(least, most)(random));
  };
  const Strings prefixes{"",
                         "[1,0]<stdout>:",
                         " 0: ",
                         "node-1: ",
                         "\x1b[32m",
                         "> ",
                         "2026-01-02T03:04:05.678Z ",
                         "[pod/a] ",
                         "10:00:00 ",
                         "Jan 02 10:00:00 a bash[1]: ",
                         "nccl-1  | ",
                         "2026-01-02 03:04:05,678 - INFO - ",
                         "Fri Jan  2 03:04:05 2026[1,0]<stdout>:",
                         "[0] "};
  for (int sample = 0; sample < 300; ++sample) {
    NcclTestsLog log{.test = collective_names()[pick(0, 5)],
                     .gpus_per_node = 1 << pick(0, 3),
                     .busbw_gb_s = {},
                     .old = pick(0, 1) == 1,
                     .named = pick(0, 1) == 1};
    for (std::size_t host = pick(0, 3); host > 0; --host) log.hosts.push_back("n" + std::to_string(host));
    for (std::size_t size = pick(1, 9); size > 0; --size) {
      log.busbw_gb_s.push_back(static_cast<double>(pick(100, 48000)) / 100);
    }
    const std::string text =
        "$ ./run.sh\n```\n" + with_prefix(log.text(), prefixes[pick(0, 13)]) + "\n```\n12 34 done\n";
    CAPTURE(text);
    const Inputs inputs = inputs_of(pick(0, 1) == 1 ? replaced(text, "\n", "\r\n") : text);
    REQUIRE(inputs.runs.size() == 1);
    const Measurement& read = inputs.runs[0].measurements.at(0);
    REQUIRE(read.test == log.test);
    REQUIRE(read.shape == Shape{static_cast<int>(log.hosts.size()), log.gpus_per_node});
    REQUIRE(read.groups[0].health == Health::sound);
    REQUIRE(inputs.runs[0].findings.empty());
    for (std::size_t size = 0; size < log.busbw_gb_s.size(); ++size) {
      REQUIRE(values_of(inputs).at(2 * size) == Approx(log.busbw_gb_s[size]));
    }
  }
}

TEST_CASE("no log that is cut short passes") {
  const std::string whole = NcclTestsLog{.gpus_per_node = 1, .gpu = "GPU"}.text();
  REQUIRE(judge_text(whole).report.verdict == Verdict::pass);
  for (std::size_t length = 0; length <= whole.find(": 0 OK") + 1; ++length) {
    CAPTURE(length);
    REQUIRE(judge_text(whole.substr(0, length)).report.verdict != Verdict::pass);
  }
}

TEST_CASE("PXN is a share of the sending ends and is confirmed, and fused adapters count one by one") {
  const auto transport_of = [](const Strings& messages) {
    std::string log;
    for (const std::string& message : messages) log += "a:1:1 [0] NCCL INFO " + message + "\n";
    return *inputs_of(log + NcclTestsLog{}.text()).runs.at(0).measurements.at(0).groups.at(0).transport;
  };
  const std::string direct = "Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/0/GDRDMA";
  const Transport relayed =
      transport_of({direct, "Channel 00/0 : 1[1] -> 8[0] [send] via NET/IB/0(0)/GDRDMA"});
  CHECK_THAT(relayed.summary().english(), says("PXN on 1 of 1 outgoing"));
  CHECK(transport_of({direct, "NCCL_PXN_DISABLE set by environment to 0."}).pxn() == true);
  CHECK(transport_of({direct, "NCCL_PXN_DISABLE set by environment to 0.", "PXN Disabled as plugin is v4"})
            .pxn() == false);
  for (const char* list :
       {"[0]mlx5_0+mlx5_1:1/IB [1]mlx5_2:1/IB", "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB} [1]mlx5_2:1/IB"}) {
    CHECK(transport_of({fmt::format("NET/IB : Using {} [RO]; OOB eth0:192.0.2.1<0>", list)}).adapters_found ==
          3);
  }
}

TEST_CASE("rows torn by NCCL's messages are rejoined, even by a host whose name is a number") {
  const std::string log = fixture_text("torn_alltoall.log");
  const Inputs inputs = inputs_of(log);
  CHECK(values_of(inputs) == std::vector<double>{10, 10, 20, 20, 24, 24.5});
  const Measurement& read = inputs.runs[0].measurements[0];
  CHECK(read.test == "alltoall");
  CHECK(read.variant == "pxn_on");
  CHECK(read.groups[0].health == Health::sound);
  CHECK(read.groups[0].transport->summary() ==
        "IB via mlx5_1, mlx5_6; GPUDirect; PXN on 1 of 1 outgoing connections");

  const Judged lost = judge_text(replaced(log, "[1,0]<stdout>:    52.43   20.00   10.00    N/A\n", ""));
  CHECK(lost.report.results[0].status == Status::error);
  CHECK_THAT(lost.report.results[0].reason.english(), says("1 row broken up"));
}

TEST_CASE("wrong values, crashes and figures that are not numbers never pass") {
  const std::string log = NcclTestsLog{.gpu = "GPU"}.text();
  const auto status_of = [](const std::string& text) { return judge_text(text).report.results.at(0).status; };
  CHECK(status_of(replaced(log, "340.00       0\n", "340.00   1e+06\n")) == Status::fail);
  CHECK(status_of(replaced(log, ": 0 OK", ": 2 FAILED")) == Status::fail);
  CHECK(status_of(log.substr(0, log.find("# Out")) +
                  "b: Test NCCL failure common.cu:1 'remote process exited'\n") == Status::fail);
  CHECK(status_of(replaced(log, "340.00", "-nan")) == Status::error);
  CHECK(status_of(replaced(log, "340.00", "inf")) == Status::error);
  CHECK(status_of(replaced(NcclTestsLog{.old = true, .gpu = "GPU"}.text(), "2e-07", "nan")) == Status::fail);
}

TEST_CASE("a figure that bytes and time deny is flagged, and the lower is used") {
  const Judged judged = judge_text(replaced(NcclTestsLog{}.text(), "350.00", "490.00"));
  CHECK(judged.report.results[0].value == Approx(350).epsilon(1e-4));
  CHECK_THAT(judged.messages("inconsistent_input"),
             says("prints 490.00 GB/s, but its bytes, time and ranks give 350.00"));
}

TEST_CASE("a collective that the figures leave open comes from the flag or the file name, and says so") {
  const std::string log = replaced(NcclTestsLog{.test = "allgather", .old = true}.text(), "2e-07", "N/A");
  const auto read = [&](const std::string& name, const ImportHints& hints) {
    return inputs_of(log, name, hints).runs.at(0).measurements.at(0);
  };
  CHECK(read("all_gather.log", {}).notes == Strings{"the collective is taken from the file name"});
  CHECK(read("all_gather.log", {.collective = "alltoall"}).test == "alltoall");
  CHECK(read("allreduce.log", {}).test == "unknown");
  CHECK_THAT(read("x.log", {}).groups[0].reason.english(),
             says("could be allgather or alltoall; pass --collective"));
}

TEST_CASE("a log with rows or ranks cut out, or with a dead job after it, does not pass") {
  const std::string log = NcclTestsLog{.busbw_gb_s = {470, 470, 20}}.text();
  const auto without_line = [](std::string text, const std::string& part) {
    const std::size_t start = text.rfind('\n', text.rfind(part));
    return text.erase(start, text.find('\n', start + 1) - start);
  };
  CHECK_THAT(judge_text(without_line(log, " 20.00 ")).report.results[0].reason.english(),
             says("rows are missing"));

  const std::string good = NcclTestsLog{.busbw_gb_s = {470}}.text();
  REQUIRE(judge_text("Test timeout: 600 s\n" + good).report.verdict == Verdict::pass);
  CHECK(judge_text(good + "slurmstepd: *** JOB 7 ON a CANCELLED AT 12:00 DUE TO TIME LIMIT ***\n")
            .report.verdict == Verdict::incomplete);
  const Judged elided = judge_text(without_line(good, "Rank  5 "));
  CHECK(elided.report.results[0].value == 470);
  CHECK_THAT(elided.report.results[0].reason.english(), says("pass --shape"));
  CHECK(
      inputs_of(without_line(good, "Rank  5 "), "x", {.shape = Shape{2, 8}}).runs[0].measurements[0].shape ==
      Shape{2, 8});
  CHECK(inputs_of(good, "x", {.shape = Shape{4, 8}}).runs[0].measurements[0].shape == Shape{2, 8});
}

TEST_CASE("hosts whose output pdsh has mixed are told apart") {
  const Strings good = split(NcclTestsLog{.hosts = {"good"}, .busbw_gb_s = {470}}.text(), "\n");
  const Strings bad = split(NcclTestsLog{.hosts = {"bad"}, .busbw_gb_s = {100}}.text(), "\n");
  std::string mixed;
  for (std::size_t line = 0; line < good.size(); ++line) {
    mixed += "good: " + good[line] + "\nbad: " + bad[line] + "\n";
  }
  const Judged judged = judge_text(mixed);
  REQUIRE(judged.report.results.size() == 2);
  for (const Result& result : judged.report.results) {
    CHECK((result.status == Status::pass) == (result.group->hosts == Strings{"good"}));
  }
}

TEST_CASE("several runs in one file stay apart") {
  const std::string first = NcclTestsLog{.old = true}.text();
  const Inputs inputs =
      inputs_of(first.substr(0, first.find("# Out")) + NcclTestsLog{.hosts = {"c", "d"}}.text() + first);
  REQUIRE(inputs.runs.size() == 3);
  CHECK(inputs.runs[0].measurements[0].groups[0].health == Health::unreliable);
  CHECK(inputs.runs[1].measurements[0].groups[0].hosts == Strings{"c", "d"});
  CHECK(inputs.runs[2].measurements[0].groups[0].health == Health::sound);
}

TEST_CASE("per-iteration columns and time stamps are stepped over") {
  const std::string log =
      "# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw #wrong "
      "i_min i_max i_p99 i_cv% timestamp\n"
      "1000000 250000 float sum -1 100.0 10.00 15.00 0 90 110 109 2.5 50.0 20.00 30.00 0 40 60 59 2.5 "
      "2026-01-02 03:04:05\n"
      "# Out of bounds values : 0 OK\n";
  CHECK(values_of(inputs_of(log)) == std::vector<double>{15, 30});
  CHECK_THAT(judge_text(log, {.profile = "h100-sxm"}).report.results[0].reason.english(),
             says("pass --shape"));
  CHECK(inputs_of(log, "x", {.shape = Shape{1, 4}}).runs[0].findings.empty());
}

TEST_CASE("nccl-tests' JSON is read, without the secrets in its environment") {
  const std::string json = fixture_text("allreduce.json");
  const Judged judged = judge_text(json);
  CHECK(judged.report.profile->name == "h200-sxm");
  CHECK(judged.result("allreduce 2x1", "pxn_off").value == 50);
  CHECK(judged.inputs->runs[0].environment == Environment{{"NCCL_PXN_DISABLE", "1"}});
  CHECK(judge_text(replaced(json, "\"nwrong\": 0.0}}", "\"nwrong\": 3.0}}")).report.verdict == Verdict::fail);
  CHECK_THROWS_WITH(inputs_of(json.substr(0, json.size() / 2)), says("cut off"));
}

TEST_CASE("MPICH's tags inside a row, other programs' output and a repeated heading change nothing") {
  const std::string log = NcclTestsLog{.busbw_gb_s = {470, 475, 480}}.text();
  const std::size_t table = log.find("#       size");
  const std::size_t rows = log.find('\n', table) + 1;
  const std::size_t second_row = log.find('\n', rows) + 1;
  const std::string header = log.substr(table, rows - table);
  for (const std::string& text :
       {replaced(with_prefix(log, "[0] "), "      -1", "      -1[0] "),
        "{\"job\": 7, \"nodes\": [\"a\"]}\n" + log,
        "[{\"level\": \"info\"}]\n| GPU  Name | Bus-Id |\n8 16 32\n" + log, log.substr(0, table) + log,
        log.substr(0, log.find("#\n")) + log, log.substr(0, rows) + log.substr(table),
        log.substr(0, second_row) + header + log.substr(second_row)}) {
    CAPTURE(text);
    const Judged judged = judge_text(text);
    CHECK(judged.hosts() == "a, b");
    CHECK(judged.result("allreduce 2x8").group->points.size() == 6);
  }
  // Sizes that begin again are another run, so the first was cut off.
  CHECK(judge_text(log.substr(0, second_row) + log.substr(table)).report.verdict == Verdict::incomplete);
  CHECK(judge_text(log + "allreduce,2x8,c d,1\n").report.verdict == Verdict::incomplete);
}

TEST_CASE("--collective outranks an inference, and not the log's own word") {
  const auto test_of = [](const NcclTestsLog& log) {
    return inputs_of(log.text(), "x", {.collective = "allgather"}).runs.at(0).measurements.at(0).test;
  };
  CHECK(test_of({.test = "alltoall", .named = false}) == "allgather");
  CHECK(test_of({.test = "alltoall"}) == "alltoall");
  const std::string of_2019 =
      "# nThread 1 nGpus 2 minBytes 8\n# Rank 0 Pid 9 on a device 0 [0x10] V100\n# Rank 1 Pid 9 on a device "
      "1 [0x11] V100\n"
      "# size count type time algbw busbw error time algbw busbw error\n"
      "200000000 25000000 float 1000.0 100.00 100.00 0e+00 1000.0 100.00 100.00 0e+00\n# Out of bounds "
      "values : 0 OK\n";
  CHECK(judge_text(of_2019).result("allgather 1x2").value == 100);
}

TEST_CASE("hosts that share a name or were redacted are not one host") {
  const std::string name = GENERATE("localhost", "gpu-xxx", "<redacted>", "worker");
  const Judged judged = judge_text(NcclTestsLog{.hosts = {name, name}, .busbw_gb_s = {480}}.text());
  CHECK(judged.result("allreduce 2x8").status == Status::pass);
  CHECK(judged.hosts() == fmt::format("{0}#1, {0}#2", name));

  const Scratch folder;
  folder.put("1.log", NcclTestsLog{.hosts = {name, name}, .busbw_gb_s = {480}}.text());
  folder.put("2.log", NcclTestsLog{.test = "alltoall", .hosts = {name, name}, .busbw_gb_s = {80}}.text());
  const Judged two = judge_file(folder.root());
  CHECK(two.report.hosts.size() == 4);
  CHECK(two.report.verdict == Verdict::incomplete);

  const std::string one_gpu_each = NcclTestsLog{.hosts = {name, name}, .gpus_per_node = 1}.text();
  CHECK(inputs_of(one_gpu_each).runs.at(0).rehearsal);
  CHECK(judge_inputs(inputs_of(one_gpu_each, "x", {.shape = Shape{2, 1}})).report.hosts.size() == 2);
}

}  // namespace shakedown
