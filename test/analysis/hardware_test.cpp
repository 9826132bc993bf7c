// The catalogue's limits against figures that others have measured. docs/hardware.md gives their sources.
#include "lib/cluster/catalogue.h"
#include "lib/core/host_list.h"
#include "lib/model/profile/profile_file.h"
#include "test/support/catch.h"
#include "test/support/fleet.h"
#include "test/support/judged.h"
#include "test/support/nccl_tests_log.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

struct Published {
  const char* gpu;
  const char* test;
  Shape shape;
  double busbw_gb_s;
  std::optional<Rails> rails;
  std::optional<int> domain_nodes;
  const char* setting = "";
};

std::vector<Published> published_collectives() {
  const char* no_nvls = "export NCCL_NVLS_ENABLE=0\n";
  const char* h100 = "H100 80GB HBM3";
  const char* rtx = "RTX PRO 6000 Blackwell Server Edition";
  const Rails tray{4, 400};
  return {{"A100-SXM4-40GB", "allreduce", {1, 8}, 235},
          {"A100-SXM4-80GB", "alltoall", {1, 8}, 224},
          {"H800", "allreduce", {1, 8}, 215},
          {"H200", "allreduce", {1, 8}, 482},
          {"H200", "allreduce", {1, 8}, 368, {}, {}, no_nvls},
          {"B200", "allreduce", {1, 8}, 838},
          {"B200", "allreduce", {1, 8}, 846},
          {"B200", "allreduce", {1, 8}, 682, {}, {}, no_nvls},
          {"GB200", "allreduce", {1, 4}, 680},
          {"GB200", "allreduce", {2, 4}, 842, tray, 18},
          {"GB200", "allreduce", {16, 4}, 910, tray, 18},
          {"GB200", "allreduce", {18, 4}, 877, tray, 18},
          {"GB200", "allreduce", {18, 4}, 839, tray, 18},
          {"GB200", "alltoall", {2, 4}, 683, tray, 18},
          {"GB200", "alltoall", {16, 4}, 667, tray, 18},
          {"GB200", "alltoall", {18, 4}, 627, tray, 18},
          {"GB200", "allgather", {18, 4}, 674, tray, 18},
          {"GB200", "reducescatter", {16, 4}, 708, tray, 18},
          {"GB200", "allreduce", {2, 4}, 326, tray, 1},
          {"GB200", "allreduce", {36, 4}, 748, tray, 18},
          {"GB200", "allreduce", {36, 4}, 810, tray, 18},
          {"GB200", "alltoall", {36, 4}, 65, tray, 18},
          {"GB200", "allreduce", {360, 4}, 406, tray, 18},
          {"GB300", "allreduce", {16, 4}, 932, Rails{4, 800}, 18},
          {"GB300", "allreduce", {18, 4}, 937, Rails{4, 800}, 18},
          {rtx, "allreduce", {2, 8}, 34, Rails{8, 400}},
          {rtx, "allreduce", {4, 8}, 21, Rails{8, 400}},
          {h100, "allreduce", {2, 8}, 487, Rails{32, 100}},
          {"H200", "allreduce", {4, 8}, 365, Rails{16, 200}},
          {"B200", "allreduce", {4, 8}, 382, Rails{8, 400}},
          {"GH200 120GB", "allreduce", {2, 4}, 123, Rails{4, 200}},
          {"A100 80GB PCIe", "allreduce", {1, 2}, 207},
          {h100, "sendrecv", {2, 8}, 27, Rails{8, 400}},
          {"H200", "allreduce", {248, 8}, 350, Rails{8, 400}}};
}

Status status_of(const Published& row, double share, const JudgeOptions& options) {
  const NcclTestsLog log{.test = row.test,
                         .hosts = expand_hosts(fmt::format("n[1-{}]", row.shape.nodes)),
                         .gpus_per_node = row.shape.gpus_per_node,
                         .busbw_gb_s = {share * row.busbw_gb_s},
                         .gpu = std::string("NVIDIA ") + row.gpu};
  return judge_text(row.setting + log.text(), options).report.results.at(0).status;
}

TEST_CASE("each published figure of a collective passes, and half of it does not") {
  for (const Published& row : published_collectives()) {
    CAPTURE(row.gpu, row.test, row.shape.name(), row.busbw_gb_s);
    const JudgeOptions as_stated{.rails = row.rails, .domain_nodes = row.domain_nodes};
    CHECK(status_of(row, 1, as_stated) == Status::pass);
    CHECK(status_of(row, 0.5, as_stated) != Status::pass);
    // Bridges are optional, so fewer of them may be the design.
    CHECK(status_of(row, 1 / 3.0, as_stated) == (contains(row.gpu, "PCIe") ? Status::error : Status::fail));
    // With no flag the log leaves much to be guessed, and no guess may give the wrong answer.
    CHECK(status_of(row, 1, {}) != Status::fail);
    CHECK(status_of(row, 0.5, {}) != Status::pass);
  }
}

TEST_CASE("each published figure of one GPU passes, and half of it fails") {
  const auto [profile, test, value] =
      GENERATE(table<std::string, std::string, double>({{"b200", "gemm_bf16", 1745},
                                                        {"b200", "gemm_fp8", 3433},
                                                        {"b300", "gemm_bf16", 1769},
                                                        {"b300", "gemm_fp8", 3353},
                                                        {"gb200", "gemm_bf16", 1822},
                                                        {"gb200", "gemm_fp8", 3616},
                                                        {"gb200", "gemm_fp8", 2877},
                                                        {"gb200", "gemm_fp4", 7536},
                                                        {"gb200", "host_to_device", 201},
                                                        {"gb300", "gemm_bf16", 1850},
                                                        {"gb300", "peer_bandwidth", 720},
                                                        {"gb300", "host_to_device", 180},
                                                        {"gh200", "host_to_device", 338},
                                                        {"gh200", "device_to_host", 295},
                                                        {"a100-sxm", "gemm_bf16", 270},
                                                        {"h100-sxm", "gemm_bf16", 730},
                                                        {"h100-sxm", "gemm_fp8_burst", 1530}}));
  const auto status = [test = test, profile = profile](double figure) {
    return judge_text(fmt::format("host,test,value\nn1,{},{}\n", test, figure), {profile})
        .result(test)
        .status;
  };
  CAPTURE(profile, test);
  CHECK(status(value) == Status::pass);
  CHECK(status(value / 2) == Status::fail);
}

TEST_CASE("throughout the catalogue, half of the best possible product either misses or is not judged") {
  for (const GpuModel& model : gpu_catalogue()) {
    for (const auto& [test, datasheet, best] :
         {std::tuple{"gemm_bf16_burst", model.bf16_tflops, model.best_bf16_tflops},
          {"gemm_fp8_burst", model.fp8_tflops, model.best_fp8_tflops},
          {"gemm_fp4_burst", model.fp4_tflops, model.best_fp4_tflops}}) {
      if (!datasheet) continue;
      CAPTURE(model.profile, test);
      const auto headline = [&, test = test](double figure) {
        return judge_text(fmt::format("host,test,value\nn1,{},{}\n", test, figure), {model.profile})
            .report.headline()
            .english();
      };
      CHECK_THAT(headline((best ? best : datasheet).value / 2),
                 says(best ? "FAIL" : "PASS (speed not judged)"));
      CHECK(!headline(datasheet.value / 4).starts_with("PASS"));
    }
  }
}

TEST_CASE("a new GPU is a few lines, and a figure with no source is refused") {
  const std::string entry =
      "sources: {sheet: its datasheet}\ngpus:\n  - {profile: x, names: [X], pci_ids: [a], ";
  CHECK(parse_catalogue(entry + "power_w: [5, sheet]}", "g.yaml").at(0).power_w.source == "its datasheet");
  CHECK_THROWS_WITH(parse_catalogue(entry + "power_w: 5}", "g.yaml"),
                    says("g.yaml:3") && says("[value, source]"));
  CHECK_THROWS_WITH(parse_catalogue(entry + "power_w: [5, x]}", "g.yaml"), says("not among the sources"));
  for (const std::string& name : built_in_profile_names()) {
    CAPTURE(name);
    const Profile profile = load_profile(name);
    CHECK(to_yaml(parse_profile(to_yaml(profile), "stored")) == to_yaml(profile));
    for (const Limit& limit : profile.limits)
      CHECK(has(Strings{"published", "measured", "derived"}, split(limit.source, ":").at(0)));
  }
}

/// Trays of four GB200 with four rails, so many to a rack.
Cluster racks_of(int hosts, int each) {
  Cluster cluster = simulated_cluster({hosts, 4}, 4);
  for (int host = 0; host < hosts; ++host) {
    for (Gpu& gpu : cluster.hosts[static_cast<std::size_t>(host)].gpus) {
      gpu.name = "NVIDIA GB200";
      gpu.pci_id = "10de:2941";
      gpu.nvlink_domain = fmt::format("rack{}", host / each);
    }
  }
  return cluster;
}

Judged judge_racks(const Cluster& cluster, double over_nvlink, double over_the_network) {
  const Scratch scratch;
  const auto busbw = [&](const Case& planned, const std::vector<int>& ranks) {
    const auto clique = [&](int rank) { return cluster.host_of(rank).clique(); };
    const bool joined = clique(ranks.front()) == clique(ranks.back()) && planned.variant != mnnvl_off_variant;
    return joined ? over_nvlink : over_the_network;
  };
  simulate_run(scratch / "r.h5",
               simulated_manifest(cluster, "--nodes 2 --gpus 4 --pxn on --collectives allreduce -b 16G"),
               {busbw, {}});
  return judge_file(scratch / "r.h5");
}

TEST_CASE("pairs run within a rack and between racks, each against its own ceiling") {
  for (const Cluster& cluster : {racks_of(4, 4), racks_of(6, 3)}) {
    CAPTURE(cluster.host_count());
    const Judged healthy = judge_racks(cluster, 842, 326);
    CHECK(healthy.report.verdict == Verdict::pass);
    CHECK(healthy.subjects("suspect_link").empty());
    CHECK(judge_racks(cluster, 326, 326).report.verdict == Verdict::fail);
    CHECK(judge_racks(cluster, 842, 110).report.verdict == Verdict::fail);
  }
  const Plan one_rack = simulated_manifest(racks_of(4, 4), "").plan;
  CHECK(one_rack.variant(mnnvl_off_variant).environment.at("NCCL_MNNVL_ENABLE") == "0");
  const Plan two_racks = simulated_manifest(racks_of(6, 3), "").plan;
  CHECK(std::ranges::count(two_racks.cases, 3, &Case::nodes) > 0);
}

}  // namespace
}  // namespace shakedown
