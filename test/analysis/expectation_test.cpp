// The expected figure follows the run.

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"
#include "lib/model/collective.h"
#include "lib/model/profile/profile_file.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

JudgeOptions with_rails(int rails) { return {"h100-sxm", Rails{rails, 400}}; }

std::string said_by_nccl(const std::string& message) { return "a:1:1 [0] NCCL INFO " + message + "\n"; }

std::string allreduce_at(double busbw, const Strings& hosts = {"a", "b"}) {
  return NcclTestsLog{.hosts = hosts, .busbw_gb_s = {busbw}}.text();
}

Status status_in(const std::string& text, const JudgeOptions& options) {
  return judge_text(text, options).report.results.back().status;
}

TEST_CASE("a ring has a ring's ceiling, wherever the setting shows") {
  const std::string setting =
      GENERATE(as<std::string>{}, said_by_nccl("NCCL_ALGO set by environment to Ring"),
               "$ mpirun -np 16 -x NCCL_ALGO=Ring ./all_reduce_perf -b 1G\n",
               "+ NCCL_ALGO=RING srun all_reduce_perf\n",
               "[root@a ~]# export NCCL_ALGO=\"ring\"\n[root@a ~]# ./run.sh\n",
               "me@a:~$ mpirun \\\n  -x NCCL_DEBUG=WARN \\\n  -x 'NCCL_ALGO=Ring' \\\n  ./all_reduce_perf\n",
               "srun --export=ALL,NCCL_ALGO=Ring,NCCL_IB_SL=1 all_reduce_perf\n",
               "mpiexec -genv NCCL_ALGO Ring all_reduce_perf\n",
               "# mpirun -x NCCL_ALGO=\"tree;allreduce:ring\" all_reduce_perf\n");
  CAPTURE(setting);
  const Judged judged = judge_text(setting + allreduce_at(370), with_rails(8));
  CHECK(judged.report.verdict == Verdict::pass);
  CHECK(judged.report.results[0].ceiling.expected == 400);
  CHECK_THAT(is_it_normal(judged.report, judged.report.results[0]).english(),
             says("measured 370.00 GB/s") && says("a ring") && says("it is normal"));
  CHECK(status_in(setting + allreduce_at(250), with_rails(8)) == Status::fail);
}

TEST_CASE("a setting that was not in force lowers nothing") {
  const std::string ring = "mpirun -x NCCL_ALGO=Ring all_reduce_perf\n";
  for (const std::string& before :
       Strings{"", "# export NCCL_ALGO=Ring\n", "Next, try NCCL_ALGO=Ring.\n",
               "export NCCL_ALGO=Ring\nunset NCCL_ALGO\n", ring + allreduce_at(370),
               ring + "mpirun all_reduce_perf\n", "mpirun -x NCCL_ALGO=allgather:ring all_reduce_perf\n"}) {
    CAPTURE(before);
    CHECK(status_in(before + allreduce_at(370), with_rails(8)) == Status::fail);
  }
}

TEST_CASE("NVLS is named first, and is allowed for once it is known to be off") {
  const std::string log = allreduce_at(370, {"a"});
  const Judged unexplained = judge_text(log);
  CHECK(unexplained.hosts() == "a FAIL configure");
  CHECK_THAT(unexplained.causes().likely.at(0).english(), says("NVLS"));
  CHECK(judge_text(allreduce_at(250, {"a"})).hosts() == "a FAIL repair");
  for (const char* message :
       {"NCCL_NVLS_ENABLE set by environment to 0.", "NVLS multicast support is not available on dev 0"}) {
    const Judged off = judge_text(said_by_nccl(message) + log);
    CHECK(off.report.verdict == Verdict::pass);
    CHECK_THAT(is_it_normal(off.report, off.report.results[0]).english(),
               says("about 360 with NVLS off") && says("480 with NCCL's defaults"));
    CHECK(off.subjects("nvls_off").size() == (contains(message, "available") ? 1 : 0));
    CHECK(status_in(said_by_nccl(message) + allreduce_at(250, {"a"}), {}) == Status::fail);
  }
}

TEST_CASE(
    "a user's limit applies as written, and a built-in one follows the run even when extended or stored") {
  const Scratch scratch;
  const std::string ring = "export NCCL_ALGO=Ring\n" + allreduce_at(370);
  const auto status_by = [&](const std::string& profile, const std::string& log) {
    return status_in(log, {scratch.put("p.yaml", profile)});
  };
  CHECK(status_by("extends: h100-sxm", ring) == Status::pass);
  CHECK(status_by(to_yaml(load_profile("h100-sxm")), ring) == Status::pass);
  CHECK(status_by("extends: h100-sxm\nlimits: [{test: allreduce, min: 440, unit: GB/s}]", ring) ==
        Status::fail);
  CHECK(status_by("extends: h100-pdf", ring) == Status::fail);
  CHECK(status_by("extends: h100-sxm\nhardware: {rails: 4x400}", allreduce_at(350)) == Status::pass);
  CHECK(status_by("extends: h100-sxm\nhardware: {rails: 4x400}", allreduce_at(260)) == Status::fail);

  Profile released = load_profile("h100-sxm");
  for (Limit& limit : released.limits) {
    limit = {limit.selector,
             limit.kind,
             limit.value,
             limit.statistic,
             limit.from_bytes,
             limit.tolerance,
             limit.source.substr(limit.source.find(": ") + 2)};
  }
  Inputs inputs = inputs_of(ring);
  inputs.runs[0].profile = to_yaml(released);
  CHECK(judge_inputs(inputs).report.verdict == Verdict::pass);
}

TEST_CASE("a miss against guessed rails is incomplete, and names the flag") {
  const std::string two =
      said_by_nccl("NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eth0:192.0.2.1<0>");
  for (const std::string& log : {allreduce_at(48), two + allreduce_at(48), two + allreduce_at(176)}) {
    const Judged judged = judge_text(log);
    CHECK(judged.report.verdict == Verdict::incomplete);
    CHECK_THAT(judged.report.results[0].reason.english(), says("pass --rails"));
  }
  CHECK(status_in(two + allreduce_at(48), {"h100-sxm"}) == Status::error);
  CHECK(status_in(two + allreduce_at(48), {.rails = Rails{2, 100}}) == Status::error);
  CHECK(status_in(two + allreduce_at(44), {.rails = Rails{2, 100}}) == Status::pass);
  // The flag outranks the log, unless the user chose the adapters too.
  CHECK(status_in(two + allreduce_at(176), with_rails(8)) == Status::fail);
  CHECK(status_in("export NCCL_IB_HCA=mlx5_0,mlx5_1\n" + allreduce_at(176), with_rails(8)) == Status::error);
  CHECK(status_in("test,value,unit\nib_write_bw,200,GB/s\n", {"h100-sxm"}) == Status::error);
  CHECK(status_in("test,value,unit\nib_write_bw,195,Gb/s\n", {"h100-sxm", Rails{1, 200}}) == Status::pass);
  CHECK(status_in("export NCCL_ALGO=Tree\n" + allreduce_at(250), with_rails(8)) == Status::error);
}

TEST_CASE("an inventory with fewer or slower rails passes only if that is the design") {
  const auto verdict = [](int ports, int active, double gbit_s, const JudgeOptions& options) {
    const Scratch scratch;
    Cluster cluster = simulated_cluster({2, 8}, ports);
    for (Host& host : cluster.hosts) {
      for (Port& port : host.ports) {
        port.rate_gbit_s = gbit_s;
        if (&port - host.ports.data() >= active) port.state = "DOWN";
      }
    }
    simulate_run(scratch / "r.h5",
                 simulated_manifest(cluster, "--nodes 2 --gpus 8 --pxn on --collectives allreduce -b 16G"),
                 {[&](const Case&, const std::vector<int>&) { return 0.22 * active * gbit_s; }, {}});
    return judge_file(scratch / "r.h5", options).report.verdict;
  };
  CHECK(verdict(4, 4, 400, {}) == Verdict::pass);
  CHECK(verdict(8, 4, 400, {}) == Verdict::incomplete);
  CHECK(verdict(8, 8, 200, {}) == Verdict::incomplete);
  CHECK(verdict(8, 8, 200, {.rails = Rails{8, 200}}) == Verdict::pass);
  CHECK(verdict(8, 4, 400, with_rails(8)) == Verdict::fail);
}

TEST_CASE("a ring's latency is allowed for, and hides no slow fabric") {
  const auto status = [](int nodes, double bandwidth, const char* size) {
    const double ranks = 8.0 * nodes;
    const double moved_kb = static_cast<double>(parse_size(size)) * (ranks - 1) / ranks / 1e3;
    return status_in(fmt::format("test,shape,size,busbw\nallgather,{}x8,{},{}\n", nodes, size,
                                 moved_kb / (moved_kb / bandwidth + 7.8 * ranks)),
                     with_rails(8));
  };
  for (const int nodes : {10, 40, 128, 1024}) {
    CAPTURE(nodes);
    CHECK(status(nodes, 328, "4G") == Status::pass);
    CHECK(status(nodes, 164, "4G") == (nodes < 1024 ? Status::fail : Status::error));
    CHECK(status(nodes, 164, "32G") == Status::fail);
  }
}

TEST_CASE("on many nodes the plan goes on to a size that tells") {
  const auto largest = [](int nodes, const std::string& flags) {
    const Manifest manifest = simulated_manifest(
        simulated_cluster({nodes, 8}, 8), "--nodes all --gpus 8 --pxn on --collectives allgather " + flags);
    return manifest.plan.cases.at(0).parameters.get<MeasureSettings>().sizes.back() / gib;
  };
  CHECK(largest(10, "-e 4G --grow") == 4);
  CHECK(largest(128, "-e 4G --grow") == 16);
  CHECK(largest(128, "-e 4G") == 4);
  CHECK(largest(512, "") == 32);
}

TEST_CASE("SHARP raises the ceiling, and nodes of one NVLink domain have none from their rails") {
  const std::string link = said_by_nccl("CollNet 00/0 : 0 [send] via COLLNET/SHARP/0/GDRDMA");
  const Judged sharp = judge_text(link + allreduce_at(370, expand_hosts("n[1-16]")), with_rails(4));
  CHECK(sharp.report.verdict == Verdict::pass);
  CHECK(sharp.report.results[0].share_of_ceiling() == Approx(370 / 396.875));
  CHECK_THAT(is_it_normal(sharp.report, sharp.report.results[0]).english(), says("SHARP") && says("normal"));

  const std::string domain =
      said_by_nccl("Using network Socket") + said_by_nccl("Channel 00/0 : 3[3] -> 4[0] via P2P/MNNVL");
  CHECK(judge_text(domain + NcclTestsLog{.gpus_per_node = 4, .busbw_gb_s = {840}, .gpu = "GB200"}.text(),
                   {.rails = Rails{4, 400}})
            .report.verdict == Verdict::pass);
}

TEST_CASE("the groups of a split run share the rails") {
  const auto split_log = [](double busbw) {
    const std::string all = NcclTestsLog{.old = true}.text();
    const std::string one = NcclTestsLog{.gpus_per_node = 1, .busbw_gb_s = {busbw}, .old = true}.text();
    return "mpirun -x NCCL_TESTS_SPLIT_MASK=0x7 all_reduce_perf\n" + all.substr(0, all.find("#       size")) +
           one.substr(one.find("#       size"));
  };
  const Judged judged = judge_text(split_log(23), with_rails(4));
  CHECK(judged.result("allreduce 2x1", "split").ceiling.expected == 25);
  CHECK(judged.result("allreduce 2x1").status == Status::pass);
  CHECK(status_in(split_log(23), with_rails(8)) == Status::fail);
  CHECK(status_in(split_log(23), {"h100-pdf"}) == Status::evidence);
}

TEST_CASE("noise makes a small miss marginal, and never a large one") {
  const auto is_marginal = [](double busbw) {
    Inputs inputs = inputs_of(allreduce_at(busbw));
    for (Point& point : inputs.runs[0].measurements[0].groups[0].points) point.noise = 0.8;
    return !judge_inputs(inputs, with_rails(8)).subjects("marginal").empty();
  };
  CHECK(is_marginal(425));
  CHECK(!is_marginal(220));
}

}  // namespace
}  // namespace shakedown
