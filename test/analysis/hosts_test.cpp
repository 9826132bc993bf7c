// Each host's verdict: what it must show, and who is blamed.

#include "analysis/decide/assess.h"
#include "analysis/report/sections.h"
#include "lib/core/files/text_file.h"
#include "lib/model/healthy.h"
#include "test/support/catch.h"
#include "test/support/fleet.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"

namespace shakedown {
namespace {

JudgeOptions on_eight_rails() { return {"h100-sxm", Rails{8, 400}}; }

/// A table of allreduce 2x8, from rows such as "a b,480".
std::string pair_table(const Strings& rows) {
  std::string table = "collective,shape,hosts,busbw_gb_s\n";
  for (const std::string& row : rows) table += "allreduce,2x8," + row + "\n";
  return table;
}

std::string rail_rows(const std::string& from, const std::string& to, int rails, int slow_rail = -1) {
  std::string rows;
  for (int rail = 0; rail < rails; ++rail) {
    rows += fmt::format("ib_write_bw,{},{},mlx5_{},{},GB/s\n", from, to, rail, rail == slow_rail ? 20 : 49);
  }
  return rows;
}

constexpr const char* rail_header = "test,from,to,device,value,unit\n";

TEST_CASE("a slow host fails, and its partners pass") {
  const Judged judged =
      judge_text(pair_table({"a b,480", "c d,200", "a c,200", "b d,480"}), on_eight_rails());
  CHECK(judged.report.verdict == Verdict::fail);
  CHECK(judged.hosts() == "a, b, c FAIL repair, d");
  CHECK(judged.report.exclude == Strings{"c"});
  CHECK_THAT(judged.host("c").reasons.at(0).english(), says("allreduce 2x8 with a is 200.00 GB/s"));
  Document table{host_table(judged.report, figures_by_host(judged.report))};
  trim_sections(table);
  CHECK(table.at(0).table.rows.at(3) == Strings{"d", "PASS", "accept", "", "480.00"});
}

TEST_CASE("a host is blamed no further than the evidence goes") {
  const auto hosts = [](const Strings& rows) {
    return judge_text(pair_table(rows), on_eight_rails()).hosts();
  };
  CHECK(hosts({"a b,480", "c d,200"}) == "a, b, c FAIL retest, d FAIL retest");
  CHECK(hosts({"a b,480", "b c,200"}) == "a, b INCOMPLETE retest, c FAIL retest");
  CHECK(hosts({"a b,480", "b c,200", "c d,200"}) ==
        "a, b INCOMPLETE retest, c FAIL retest, d INCOMPLETE retest");
  // A good run of the same pair blames nothing else.
  CHECK(hosts({"a b,200", "a b,480"}) == "a FAIL retest, b FAIL retest");
  // One link.
  CHECK(hosts({"a b,200", "c d,480", "a c,480", "b d,480"}) ==
        "a INCOMPLETE retest, b INCOMPLETE retest, c, d");
  // Two halves that are slow only with each other.
  CHECK_THAT(hosts({"a b,480", "c d,480", "a c,200", "a d,200", "b c,200", "b d,200"}), !says("FAIL"));
  // Within the fleet's scatter, and still under the limit with everyone.
  CHECK(hosts({"a b,445", "c d,425", "a c,425", "b d,445"}) == "a, b, c FAIL repair, d");
  CHECK(hosts({"a b,445", "c d,439", "a c,439", "b d,445"}) == "a, b, c FAIL retest, d");
  // A partner that met no one else has shown nothing.
  CHECK(hosts({"a b,480", "a c,200", "b c,200", "c d,200"}) == "a, b, c FAIL repair, d INCOMPLETE retest");
  CHECK(hosts({"a b,480", "a c,200", "b c,200", "c d,480", "a d,480"}) == "a, b, c FAIL retest, d");
}

TEST_CASE("pairs clear the others of a large group's miss, unless it is required or far worse") {
  const Scratch scratch;
  const std::string pairs = pair_table({"a b,480", "c d,200", "a c,200", "b d,480"});
  const std::string unproven = "a INCOMPLETE retest, b INCOMPLETE retest, c FAIL repair, d INCOMPLETE retest";
  CHECK(judge_text(pairs + "allreduce,4x8,a b c d,150\n", on_eight_rails()).hosts() ==
        "a, b, c FAIL repair, d");
  CHECK(judge_text(pairs + "allreduce,4x8,a b c d,2\n", on_eight_rails()).hosts() == unproven);
  const Path profile = scratch.put("p.yaml", "extends: h100-sxm\nrequired: [{test: allreduce, nodes: 4}]");
  CHECK(judge_text(pairs + "allreduce,4x8,a b c d,150\n", {profile, Rails{8, 400}}).hosts() == unproven);
}

TEST_CASE("no host is covered by another's result, or by one with no limit") {
  const std::string good = "collective,shape,hosts,variant,busbw_gb_s\nallreduce,2x8,a b,,480\n";
  const auto hosts = [&](const std::string& rows) {
    return judge_text(good + rows, on_eight_rails()).hosts();
  };
  const std::string two_short = "a, b, c INCOMPLETE retest, d INCOMPLETE retest";
  CHECK(hosts("allreduce,2x8,c d,pxn_off,470\n") == two_short);
  CHECK(hosts("alltoall,2x8,a b,,80\nalltoall,2x8,c d,,80\n") == two_short);
  CHECK(hosts("alltoall,2x8,a b,,80\nallreduce,2x8,c d,,480\n") == two_short);
  CHECK(hosts("allreduce,1x8,\"a,b,c,d\",,480\n") == two_short);
  CHECK(hosts("allreduce,2x8,c d,,480\n") == "a, b, c, d");
  // A word that we do not know may mean an ordinary run.
  CHECK(hosts("allreduce,2x8,a b,tuned,300\n") == "a INCOMPLETE retest, b INCOMPLETE retest");
  CHECK(hosts("allreduce,2x8,a b,Default,300\n") == "a FAIL retest, b FAIL retest");
  // A failure that names no host may be anyone's.
  CHECK(hosts("allreduce,2x8,,,300\n") == "a INCOMPLETE retest, b INCOMPLETE retest");
}

TEST_CASE("every rail is required in both directions, and loopback is not the fabric") {
  const auto judged = [](const std::string& rows) {
    return judge_text(rail_header + rows, on_eight_rails());
  };
  CHECK(judged(rail_rows("a", "b", 8) + rail_rows("b", "a", 8)).report.verdict == Verdict::pass);
  const Judged one_rail = judged(rail_rows("a", "b", 1) + rail_rows("b", "a", 1));
  CHECK(one_rail.report.verdict == Verdict::incomplete);
  CHECK(describe_coverage(one_rail.report.coverage) ==
        "0 of 2 hosts, 1 of 1 pair, 1 of 8 rails, 2 of 2 directions");
  CHECK_THAT(judged(rail_rows("a", "b", 8)).report.missing.at(0).english(), says("1 of 2 directions"));
  CHECK(judged(rail_rows("a", "b", 8) + rail_rows("b", "a", 7)).report.verdict == Verdict::incomplete);
  CHECK(judged(rail_rows("a", "a", 8) + rail_rows("b", "b", 8)).report.verdict == Verdict::incomplete);
  CHECK(judged(rail_rows("a", "a", 8)).report.verdict == Verdict::pass);
  // A part in which no limit applied is not passed by another part.
  CHECK(
      judge_text(pair_table({"a b,480"}) + rail_header + "ib_write_lat,a,b,mlx5_0,900,us\n", on_eight_rails())
          .report.verdict == Verdict::incomplete);
}

TEST_CASE("a slow port fails its host alone") {
  std::string rows = rail_header;
  for (const auto& [from, to] : {std::pair{"a", "b"}, {"c", "d"}, {"a", "c"}, {"b", "d"}}) {
    const int slow = has(Strings{from, to}, "c") ? 3 : -1;
    rows += rail_rows(from, to, 8, slow) + rail_rows(to, from, 8, slow);
  }
  const Judged judged = judge_text(rows, on_eight_rails());
  CHECK(judged.hosts() == "a, b, c FAIL repair, d");
  CHECK(judged.subjects("suspect_rail") == Strings{"c mlx5_3"});
  CHECK(judge_text(rows).hosts() == "a, b, c INCOMPLETE repair, d");
}

TEST_CASE("'pairs: all' wants every pair") {
  const Scratch scratch;
  const JudgeOptions all{
      scratch.put("p.yaml", "limits: [{test: allreduce, nodes: 2, min: 400, unit: GB/s, pairs: all}]")};
  Strings rows{"a b,480", "c d,480", "a c,480", "b d,480"};
  const Judged some = judge_text(pair_table(rows), all);
  CHECK(some.report.verdict == Verdict::incomplete);
  CHECK_THAT(describe_coverage(some.report.coverage).english(), says("4 of 6 pairs"));
  CHECK(some.host("a").reasons == Strings{"allreduce on 2 nodes was not measured with d"});
  rows.insert(rows.end(), {"d a,480", "b a,480"});
  CHECK(judge_text(pair_table(rows), all).hosts() == "a, b INCOMPLETE retest, c INCOMPLETE retest, d");
  rows.emplace_back("b c,480");
  CHECK(judge_text(pair_table(rows), all).report.verdict == Verdict::pass);
  CHECK_THROWS_WITH(
      judge_text(pair_table(rows),
                 {scratch.put("q.yaml", "limits: [{test: gemm_bf16, min: 1, unit: TFLOPS, pairs: all}]")}),
      says("'pairs: all' is for"));
}

TEST_CASE("with no limit, a pass says so, and evidence of a fault withholds it") {
  CHECK(judge_text(pair_table({"a b,480", "c d,470"})).report.headline() ==
        "PASS (speed not judged), for collectives only");
  CHECK(judge_text(pair_table({"a b,480"}), on_eight_rails()).report.headline() ==
        "PASS, for collectives only");
  Strings rows{"a b,480", "c d,200", "a c,200", "b d,480"};
  CHECK(judge_text(pair_table(rows)).hosts() == "a, b, c INCOMPLETE repair, d");
  rows.insert(rows.end(), {"c d,480", "a c,480", "c d,480", "a c,480"});
  CHECK(judge_text(pair_table(rows)).hosts() == "a, b, c INCOMPLETE repair, d");

  CHECK(judge_text(pair_table({"a b,30"}), {.rails = Rails{8, 400}}).subjects("low_share") ==
        Strings{"allreduce 2x8"});
  CHECK(judge_text(pair_table({"a b,30"}), {.rails = Rails{1, 200}}).report.verdict == Verdict::pass);
  const std::string log = NcclTestsLog{.gpu = "GPU"}.text();
  CHECK(
      judge_text("a:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0\n" + log).hosts() ==
      "a INCOMPLETE configure, b INCOMPLETE configure");
  CHECK(judge_text(NcclTestsLog{.busbw_gb_s = {300, 20}, .gpu = "GPU"}.text()).report.verdict ==
        Verdict::incomplete);
}

TEST_CASE("a rehearsal's speeds are no evidence of a fault") {
  const Scratch scratch;
  Manifest manifest = simulated_manifest(simulated_cluster({5, 2}, 2), "--locate");
  const auto busbw = [](const Case&, const std::vector<int>& ranks) { return has(ranks, 4) ? 1.0 : 90.0; };
  manifest.cluster.hosts[0].gpus[0].pci_id = "10de:0000";
  simulate_run(scratch / "real.h5", manifest, {busbw, {}});
  manifest.cluster.rehearsal = true;
  simulate_run(scratch / "pretended.h5", manifest, {busbw, {}});
  CHECK(judge_file(scratch / "real.h5").report.verdict == Verdict::incomplete);
  CHECK(judge_file(scratch / "pretended.h5").report.verdict == Verdict::pass);
}

TEST_CASE("a fleet too noisy to judge says so") {
  const Judged judged = judge_text(
      pair_table({"a b,400", "c d,370", "e f,340", "g h,310", "a c,385", "b d,355", "e g,325", "f h,295"}));
  CHECK(judged.subjects("suspect_host").empty());
  CHECK_THAT(judged.messages("too_noisy"), says("not stand out"));
}

TEST_CASE("a weaker diagnosis does not displace a stronger one") {
  const std::string link =
      pair_table({"a b,200", "a b,200", "a b,200", "c d,480", "a c,480", "b d,480", "a d,480", "b c,480"});
  const std::string host =
      "alltoall,2x8,a c,30\nalltoall,2x8,a d,30\nalltoall,2x8,c d,80\nalltoall,2x8,b d,80\n";
  const Judged judged = judge_text(link + host);
  CHECK(judged.subjects("suspect_host") == Strings{"a"});
  CHECK(judged.subjects("suspect_link") == Strings{"a - b"});

  const std::string rails = rail_rows("a", "b", 4) + rail_rows("b", "c", 4, 1) + rail_rows("c", "c", 4, 1);
  CHECK_THAT(judge_text(rail_header + rails).messages("suspect_rail"), says("in loopback"));
}

TEST_CASE("a lost host is named alone, whichever side recorded the loss") {
  const auto lost_hosts = [](const std::vector<std::pair<int, int>>& accusations) {
    const Scratch scratch;
    // A rank makes its first accusation in the first case, and its last in the second.
    const auto accuse = [&](const Case& planned, int rank, Entry& entry) {
      for (const auto& [accuser, accused] : accusations) {
        if (rank != accuser || (entry.event.kind == EventKind::lost && planned.test == "allreduce")) continue;
        entry.event.kind = EventKind::lost;
        entry.event.subject = accused;
      }
    };
    simulate_run(
        scratch / "r.h5",
        simulated_manifest(simulated_cluster({4, 1}, 1), "--nodes 4 --collectives allreduce,alltoall -b 16G"),
        {[](const Case&, const std::vector<int>&) { return 48.0; }, accuse});
    const Judged judged = judge_file(scratch / "r.h5");
    for (const HostVerdict& host : judged.report.hosts) {
      CHECK((host.status == Verdict::fail) == has(judged.subjects("suspect_host"), host.name));
    }
    return judged.subjects("suspect_host");
  };
  CHECK(lost_hosts({{0, 2}, {2, 0}}) == Strings{"node2"});
  CHECK(lost_hosts({{0, 2}, {1, 0}, {2, 0}, {3, 0}}) == Strings{"node2"});
  CHECK(lost_hosts({{1, 0}, {3, 0}}) == Strings{"node0"});
  CHECK(lost_hosts({{0, 2}, {0, 3}, {1, 0}}) == Strings{"node0"});
}

TEST_CASE("a group that only waited for a lost rank 0 is not blamed") {
  const Scratch scratch;
  const auto cut_off = [&](const Case&, int rank, Entry& entry) {
    entry.event.kind = rank == 1 ? EventKind::lost : EventKind::timed_out;
    entry.event.subject = 0;
    entry.samples.clear();
  };
  simulate_run(scratch / "r.h5",
               simulated_manifest(simulated_cluster({4, 1}, 1), "--nodes 2 --collectives allreduce -b 16G"),
               {[](const Case&, const std::vector<int>&) { return 48.0; }, cut_off});
  const Judged judged = judge_file(scratch / "r.h5");
  for (const HostVerdict& host : judged.report.hosts)
    CHECK(host.status == (host.name == "node0" ? Verdict::fail : Verdict::incomplete));
}

/// The results files of an acceptance of healthy hosts.
class Acceptance {
 public:
  static constexpr int host_count = 4;

  void write(const std::string& program, const std::string& flags = "", int without_host = -1) const {
    const Cluster whole = simulated_cluster({host_count, 8}, 8);
    Cluster cluster = simulated_cluster({without_host < 0 ? host_count : host_count - 1, 8}, 8);
    for (int index = 0; index < cluster.host_count() && without_host >= 0; ++index) {
      const Host& own = whole.hosts.begin()[index + (index >= without_host ? 1 : 0)];
      cluster.hosts.begin()[index].name = own.name;
      cluster.hosts.begin()[index].gpus = own.gpus;
    }
    const Path path = folder_ / "results" / (program + ".h5");
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::remove(path);
    if (program == "node_check") return simulate_node_check(path, cluster, "--nccl-stepfactor 2048 " + flags);
    if (program == "rdma_matrix") return simulate_rdma_matrix(path, cluster, "--patterns basic " + flags);
    const auto busbw = [](const Case& planned, const std::vector<int>&) {
      const NodeLinks links{.rails = 8, .rail_gb_s = 50, .nvlink_gb_s = 450, .nvlink_reduces = true};
      return planned.shape().ranks() == 1
                 ? 1000
                 : healthy_busbw(parse_collective(planned.test), planned.shape(), links);
    };
    simulate_run(path, simulated_manifest(cluster, "--pxn on -b 16G"), {busbw, {}});
  }

  /// The hosts that do not pass, having checked that the exit code agrees.
  [[nodiscard]] Strings held_back() const {
    const Inputs inputs = read_inputs({folder_ / "results"}, {});
    const Report report = assess(inputs, {.complete = true});
    Strings hosts;
    for (const HostVerdict& host : report.hosts) {
      if (host.status != Verdict::pass) hosts.push_back(host.name);
    }
    CHECK(report.verdict == (hosts.empty() ? Verdict::pass : Verdict::incomplete));
    return hosts;
  }

 private:
  Scratch folder_;
};

TEST_CASE("a whole healthy cluster is complete, and is not without any one host, rail or item") {
  const Acceptance acceptance;
  const Strings programs{"node_check", "rdma_matrix", "nccl_matrix"};
  const Strings everyone{"node0", "node1", "node2", "node3"};
  for (const std::string& program : programs) acceptance.write(program);
  REQUIRE(acceptance.held_back().empty());
  for (const std::string& program : programs) {
    for (int host = 0; host < Acceptance::host_count; ++host) {
      CAPTURE(program, host);
      acceptance.write(program, "", host);
      CHECK(acceptance.held_back() == Strings{fmt::format("node{}", host)});
    }
    acceptance.write(program);
  }
  for (int without = 0; without < 8; ++without) {
    Strings devices;
    for (int rail = 0; rail < 8; ++rail) {
      if (rail != without) devices.push_back(fmt::format("mlx5_{}", rail));
    }
    acceptance.write("rdma_matrix", "--devices " + join(devices, ","));
    CHECK(acceptance.held_back() == everyone);
  }
  acceptance.write("rdma_matrix");
  for (const std::string& item : gpu_suite_items()) {
    CAPTURE(item);
    acceptance.write("node_check", "--skip " + item);
    // Many clusters have no DCGM, so h100-sxm does not require it.
    CHECK(acceptance.held_back() == (item == "dcgm" ? Strings{} : everyone));
  }
}

TEST_CASE("a suspect that passes its limits is held back, and not failed for a slower partner") {
  const Strings rows{"a c,100", "b c,100", "d c,100", "e c,100", "a b,445",
                     "a d,445", "a e,445", "b d,600", "b e,600", "d e,600"};
  const Judged judged = judge_text(pair_table(rows), on_eight_rails());
  CHECK(judged.subjects("suspect_host") == Strings{"a", "c"});
  CHECK(judged.hosts() == "a INCOMPLETE repair, b, c FAIL repair, d, e");
}

TEST_CASE("a host that differs from its fellows is held back, whatever its limit allows") {
  const auto alone = [](const std::string& host, double busbw,
                        const std::string& gpu = "NVIDIA H100 80GB HBM3") {
    return NcclTestsLog{.hosts = {host}, .busbw_gb_s = {busbw}, .gpu = gpu}.text();
  };
  CHECK(judge_text(alone("a", 100, "GPU") + alone("b", 470, "GPU") + alone("c", 471, "GPU")).hosts() ==
        "a INCOMPLETE repair, b, c");
  CHECK(judge_text("a:1:1 [0] NCCL INFO NVLS multicast support is not available on dev 0\n" +
                   alone("a", 365) + alone("b", 475))
            .hosts() == "a INCOMPLETE configure, b");
  const std::string adapters =
      "a:1:1 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB\nb:1:1 [0] NCCL INFO NET/IB : Using "
      "[0]mlx5_0:1/IB\n";
  CHECK(judge_text(adapters + NcclTestsLog{.busbw_gb_s = {90}}.text(), {.rails = Rails{2, 400}}).hosts() ==
        "a INCOMPLETE retest, b FAIL repair");
}

TEST_CASE("a name with its domain is the same host") {
  CHECK(judge_text(pair_table({"a b,480", "a.rack b.rack,480"})).hosts() == "a, b");
  CHECK(judge_text(pair_table({"a b,480", "a.one a.two,480"})).report.hosts.size() == 4);
}

TEST_CASE("a fleet of two GPU models is judged host by host") {
  const auto alone = [](const std::string& host, double busbw, const std::string& gpu) {
    return NcclTestsLog{.hosts = {host}, .busbw_gb_s = {busbw}, .gpu = gpu}.text();
  };
  const std::string hopper =
      alone("h1", 480, "NVIDIA H100 80GB HBM3") + alone("h2", 479, "NVIDIA H100 80GB HBM3");
  CHECK(judge_text(hopper + alone("a1", 235, "NVIDIA A100-SXM4-80GB")).hosts() == "a1, h1, h2");
  CHECK(judge_text(hopper + alone("b1", 480, "NVIDIA B200")).hosts() == "b1 FAIL repair, h1, h2");

  const Scratch scratch;
  Cluster cluster = simulated_cluster({3, 8}, 8);
  for (Gpu& gpu : cluster.hosts[2].gpus) {
    gpu.name = "NVIDIA A100-SXM4-80GB";
    gpu.pci_id = "10de:20b2";
  }
  const auto busbw = [](const Case&, const std::vector<int>& ranks) { return ranks[0] < 16 ? 480.0 : 235.0; };
  simulate_run(scratch / "r.h5",
               simulated_manifest(cluster, "--nodes 1 --gpus 8 --collectives allreduce -b 16G"), {busbw, {}});
  CHECK(judge_file(scratch / "r.h5").hosts() == "node0, node1, node2");
}

TEST_CASE("one machine is not accepted under two names, nor two under one") {
  const auto hosts_with = [](const std::function<void(Host&)>& change) {
    const Scratch scratch;
    Cluster cluster = simulated_cluster({1, 8}, 8);
    for (const char* name : {"first.h5", "second.h5"}) {
      simulate_run(scratch / name, simulated_manifest(cluster, "--gpus 8 --collectives allreduce -b 16G"),
                   {[](const Case&, const std::vector<int>&) { return 480.0; }, {}});
      change(cluster.hosts[0]);
    }
    return judge_file(scratch.root()).hosts();
  };
  CHECK(hosts_with([](Host&) {}) == "node0");
  CHECK(hosts_with([](Host& host) { host.name = "other"; }) ==
        "node0 INCOMPLETE retest, other INCOMPLETE retest");
  CHECK(hosts_with([](Host& host) {
          for (Gpu& gpu : host.gpus) gpu.uuid += "x";
        }) == "node0 INCOMPLETE retest");
}

TEST_CASE("cards with no NVLink are not told to check it") {
  const Judged judged =
      judge_text(NcclTestsLog{.hosts = {"a"}, .busbw_gb_s = {3}, .gpu = "NVIDIA L40S"}.text());
  CHECK_THAT(join(judged.causes().likely).english(), says("PCIe") && !says("NVLink"));
}

}  // namespace
}  // namespace shakedown
