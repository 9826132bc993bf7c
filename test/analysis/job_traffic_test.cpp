// --rail-aligned and --workload, from the plan to the report, on simulated clusters.

#include <random>

#include "analysis/decide/assess.h"
#include "analysis/judge/step_estimate.h"
#include "analysis/report/document.h"
#include "analysis/retest/retests.h"
#include "lib/runner/coordinator/schedule.h"
#include "test/support/catch.h"
#include "test/support/judged.h"
#include "test/support/scratch.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

using RankGroups = std::vector<std::vector<int>>;

Manifest job_on(const Shape& shape, const std::string& flags, int rails = 8) {
  return simulated_manifest(simulated_cluster(shape, rails), flags);
}

Strings case_names(const Manifest& manifest) {
  Strings names;
  for (const Case& planned : manifest.plan.cases) names.push_back(planned.name());
  return names;
}

RankGroups groups_of_case(const Manifest& manifest, std::size_t index) {
  return planned_groups(manifest, {index, index + 1}, 0);
}

std::vector<int> every_nth(int first, int step, int count) {
  std::vector<int> ranks(static_cast<std::size_t>(count));
  for (int& rank : ranks) rank = std::exchange(first, first + step);
  return ranks;
}

Judged judge_job(const Manifest& manifest, const Simulation& simulation, const JudgeOptions& options = {}) {
  const Scratch scratch;
  simulate_run(scratch / "r.h5", manifest, simulation);
  return judge_file(scratch / "r.h5", options);
}

std::vector<std::uint64_t> full_sizes(const TrainingJob& job, const Shape& shape) {
  std::vector<std::uint64_t> sizes;
  for (const JobPattern& pattern : step_of(job, shape).patterns) sizes.push_back(pattern.full_bytes);
  return sizes;
}

TEST_CASE("the built-in workloads have their models' published sizes") {
  TrainingJob llama = load_workload("llama3-70b");
  CHECK(llama.attention_parameters() + llama.block_parameters() == 855'638'016);
  CHECK(llama.parameters() / 10'000'000 == 7055);
  CHECK((llama.checkpoint_bytes() + 500'000'000) / 1'000'000'000 == 988);
  CHECK(full_sizes(llama, {2, 8}) == std::vector<std::uint64_t>{128 * mib, 213'909'504, 213'909'504});
  CHECK(step_of(llama, {2, 8}).patterns[0].per_stage == 320);
  llama.parallel.pipeline = 4;
  llama.gradient_bytes = 4;
  CHECK(full_sizes(llama, {128, 8}) ==
        std::vector<std::uint64_t>{128 * mib, 213'909'504, 427'819'008, 128 * mib});
  llama.parallel.sequence = true;
  CHECK(full_sizes(llama, {128, 8}).back() == 16 * mib);
  llama.parallel = {};
  CHECK(full_sizes(llama, {2, 8}).front() == 1'711'276'032);

  CHECK(load_workload("llama3-8b").parameters() / 10'000'000 == 802);
  CHECK(load_workload("mixtral-8x7b").parameters() / 100'000'000 == 467);
  CHECK(full_sizes(load_workload("mixtral-8x7b"), {2, 8}).back() == 4096 * 4096 * 2 * 2);
}

TEST_CASE("a workload's groups lie as the job's would") {
  const Manifest small = job_on({2, 8}, "--workload llama3-70b");
  CHECK(case_names(small) == Strings{"allreduce 1x8 tensor", "allgather 2x1 fsdp", "reducescatter 2x1 fsdp",
                                     "layer_traffic 2x8 workload"});
  CHECK(groups_of_case(small, 0) == RankGroups{every_nth(0, 1, 8), every_nth(8, 1, 8)});
  CHECK(groups_of_case(small, 1) ==
        RankGroups{{0, 8}, {1, 9}, {2, 10}, {3, 11}, {4, 12}, {5, 13}, {6, 14}, {7, 15}});
  CHECK(small.plan.cases[1].parameters.at("sizes").at(0) == 213'909'504);

  const Manifest large = job_on({128, 8}, "--workload llama3-70b");
  CHECK(groups_of_case(large, 0).size() == 128);
  CHECK(groups_of_case(large, 1).size() == 8);
  CHECK(groups_of_case(large, 1).at(3) == every_nth(3, 8, 128));
  const Manifest staged = job_on({128, 8}, "--workload llama3-70b --layout pipeline=4");
  CHECK(case_names(staged).at(3) == "sendrecv 4x1 pipeline");
  CHECK(groups_of_case(staged, 1).at(9) == every_nth(257, 8, 32));
  CHECK(groups_of_case(staged, 3).at(9) == every_nth(9, 256, 4));

  const Manifest experts = job_on({8, 8}, "--workload mixtral-8x7b --layout tensor=2");
  CHECK(case_names(experts).at(3) == "allgather 2x1 fsdp_experts");
  CHECK(case_names(experts).at(6) == "alltoallv 2x4 experts");
  CHECK(groups_of_case(experts, 6).at(3) == every_nth(17, 2, 8));
  for (std::size_t index = 0; index <= 6; ++index) {
    std::vector<int> all;
    for (const std::vector<int>& group : groups_of_case(experts, index))
      all.insert(all.end(), group.begin(), group.end());
    std::ranges::sort(all);
    CHECK(all == every_nth(0, 1, 64));
  }
}

TEST_CASE("a layout that does not fit is refused with the reason") {
  const auto refusal = [](const Shape& shape, const std::string& flags, const std::string& reason) {
    CHECK_THROWS_WITH(job_on(shape, flags, 1), says(reason));
  };
  refusal({3, 4}, "--workload llama3-70b",
          "tensor 8 x pipeline 1 needs a multiple of 8 ranks, and the job has 12");
  refusal({2, 8}, "--workload llama3-70b --layout data=4", "x data 4 needs 32 ranks, and the job has 16");
  refusal({3, 8}, "--workload mixtral-8x7b", "x expert 8 needs a multiple of 16 ranks");
  refusal({2, 8}, "--workload llama3-8b --layout expert=2", "does not divide the model's 0 experts");
  refusal({3, 8}, "--workload llama3-8b --layout tensor=3", "would lie unequally on hosts of 8 ranks");
  refusal({8, 8}, "--workload llama3-8b --layout pipeline=64", "more stages than the model's 32 layers");
  refusal({1, 1}, "--workload llama3-8b", "on one rank it sends nothing");
  refusal({2, 8}, "--workload llama3-8b --layout tensr=2", "tensor");
  refusal({2, 8}, "--workload llama3-8b --nodes 2", "takes no --nodes");
  refusal({2, 8}, "--layout tensor=2", "needs --workload");
  refusal({1, 8}, "--rail-aligned", "at least two hosts");

  const Scratch scratch;
  for (const auto& [text, reason] : {std::pair{"tokens: 8", "it needs 'model'"},
                                     {"model: {layers: 2, hidden: 8}", "it needs 'feed_forward'"},
                                     {"model: {layers: 2, hiden: 8}", "hidden"},
                                     {"model: {layers: 0}", "w.yaml:1"}}) {
    CHECK_THROWS_WITH(load_workload(scratch.put("w.yaml", text)), says(reason));
  }
}

TEST_CASE("the estimate of a step follows from the patterns' times") {
  double fsdp_gb_s = 40;
  const Simulation simulation{
      .busbw_gb_s = [&](const Case& planned,
                        const std::vector<int>&) { return planned.label == "tensor" ? 350 : fsdp_gb_s; },
      .tamper =
          [](const Case& planned, int, Entry& entry) {
            if (planned.label.empty()) return;
            entry.details["notes"]["data"] = {{overlap_figure::time_us, 1.5 * entry.samples[0].time_us},
                                              {overlap_figure::tflops_alone, 600},
                                              {overlap_figure::tflops_beside, 480}};
          }};
  const Manifest manifest = job_on({2, 8}, "--workload llama3-70b");
  const Judged fast = judge_job(manifest, simulation);
  CHECK(fast.report.headline().english().starts_with("PASS (speed not judged"));
  const StepEstimate estimate = estimate_steps(fast.report).at(0);
  const auto near = [](double value, double expected) { return std::abs(value / expected - 1) < 1e-3; };
  // Eight microbatches. Beside FSDP the products lose a fifth, for one and a half times its time.
  const double tensor_s = 8 * 320 * 134.218e6 * 1.75 / 350e9;
  const double fsdp_s = 8 * 240 * 213.91e6 * 0.5 / 40e9;
  const double products_s = 8 * 6 * 855.638e6 * 8192 * 80 / 8 / 600e12;
  CHECK(near(estimate.communication_s, tensor_s + fsdp_s));
  CHECK(near(estimate.exposed_s, tensor_s + 0.3 * fsdp_s));
  CHECK(near(estimate.tokens_per_s, 2 * 8 * 8192 / (products_s + tensor_s + 0.3 * fsdp_s)));
  CHECK(estimate.limiting_part() == "products");
  CHECK_THAT(render_text(compose(fast.report), Language("en")), says("an estimate, not a measurement"));

  fsdp_gb_s = 4;
  const Judged slow = judge_job(manifest, simulation);
  CHECK(near(estimate_steps(slow.report).at(0).step_s, 10 * fsdp_s));
  CHECK(estimate_steps(slow.report).at(0).limiting_part() == "fsdp");
  CHECK(slow.report.verdict == Verdict::incomplete);
}

TEST_CASE("a pattern with a wrong value leaves no estimate") {
  const Judged judged = judge_job(job_on({2, 8}, "--workload llama3-70b"),
                                  {.busbw_gb_s = [](const Case&, const std::vector<int>&) { return 40.0; },
                                   .tamper =
                                       [](const Case& planned, int rank, Entry& entry) {
                                         entry.samples[0].wrong =
                                             planned.test == "allgather" && rank == 13 ? 1 : 0;
                                       }});
  CHECK(judged.report.verdict == Verdict::fail);
  CHECK(std::isnan(estimate_steps(judged.report).at(0).tokens_per_s));
}

TEST_CASE("a wrong product beside the traffic fails its own host, and not its partner") {
  const Judged judged =
      judge_job(job_on({2, 8}, "--workload llama3-70b"),
                {.busbw_gb_s = [](const Case& planned,
                                  const std::vector<int>&) { return planned.nodes == 1 ? 350 : 40; },
                 .tamper =
                     [](const Case& planned, int rank, Entry& entry) {
                       if (planned.test == "allgather" && rank == 13)
                         entry.details["notes"]["faults"]["products"] = "1 wrong value";
                     }});
  CHECK(judged.host("node0").status != Verdict::fail);
  CHECK(judged.host("node1").status == Verdict::fail);
  CHECK_THAT(judged.result("allgather 2x1 fsdp").reason.english(), says("rank 13 (host node1, GPU 5"));
}

TEST_CASE("a retest clears a rail or a pattern only under the same load") {
  bool faulty = true;
  const Simulation simulation{
      .busbw_gb_s = [](const Case& planned,
                       const std::vector<int>&) { return planned.nodes == 1 ? 350 : 47; },
      .tamper =
          [&](const Case& planned, int rank, Entry& entry) {
            entry.samples[0].wrong = faulty && rank == 13 && planned.test != layer_test ? 1 : 0;
          }};
  const auto fails_still = [&](const std::string& flags, const std::string& other_flags) {
    const Scratch scratch;
    faulty = true;
    simulate_run(scratch / "first.h5", job_on({2, 8}, flags), simulation);
    faulty = false;
    simulate_run(scratch / "second.h5", job_on({2, 8}, flags + other_flags), simulation);
    Inputs inputs = read_inputs({scratch / "first.h5", scratch / "second.h5"}, {});
    inputs.runs.at(1).attempt = 1;
    apply_retests(inputs, {});
    return judge_inputs(std::move(inputs)).report.verdict == Verdict::fail;
  };
  const std::string rails = "--rail-aligned --collectives allreduce -b 4G -e 4G";
  CHECK_FALSE(fails_still(rails, ""));
  CHECK(fails_still(rails, " --gpus 1"));
  CHECK(fails_still(rails, " --gpus 6"));
  CHECK_FALSE(fails_still("--workload llama3-70b", ""));
  CHECK(fails_still("--workload llama3-70b", " -e 1M"));
}

TEST_CASE("a step is not estimated from the groups that a retest has left") {
  const Scratch scratch;
  const Simulation simulation{
      [](const Case& planned, const std::vector<int>&) { return planned.nodes == 1 ? 350 : 47; }};
  const auto estimates_after = [&](const Shape& retested) {
    const std::string flags = "--workload llama3-70b";
    simulate_run(scratch / (retested.name() + "-first.h5"), job_on({4, 8}, flags), simulation);
    simulate_run(scratch / (retested.name() + "-second.h5"), job_on(retested, flags), simulation);
    Inputs inputs = read_inputs(
        {scratch / (retested.name() + "-first.h5"), scratch / (retested.name() + "-second.h5")}, {});
    inputs.runs.at(1).attempt = 1;
    apply_retests(inputs, {});
    const Judged judged = judge_inputs(std::move(inputs));
    Strings found;
    for (const StepEstimate& estimate : estimate_steps(judged.report))
      found.emplace_back(estimate.limiting_part().empty() ? "none" : "one");
    return found;
  };
  CHECK(estimates_after({2, 8}) == Strings{"none", "one"});
  CHECK(estimates_after({4, 8}) == Strings{"one"});
}

TEST_CASE("one rail that drifts is not hidden by its host's others") {
  const Scratch scratch;
  const Manifest manifest = job_on({4, 8}, "--rail-aligned --collectives allreduce -b 4G -e 4G");
  std::vector<Inputs> history;
  for (int run = 0; run < 4; ++run) {
    const Path path = scratch / fmt::format("{}.h5", run);
    simulate_run(path, manifest, {[&](const Case&, const std::vector<int>& ranks) {
                   return (run == 3 && has(ranks, 21) ? 44 : 47) + 0.05 * run;
                 }});
    if (run < 3) history.push_back(read_inputs({path}, {}));
  }
  Judged judged = judge_file(scratch / "3.h5");
  judged.report = assess(*judged.inputs, {}, {.history = history});
  CHECK(judged.subjects("drift") == Strings{"node2"});
  CHECK_THAT(judged.messages("drift"), says("allreduce 2x1 on GPU 5 is 44.15 GB/s"));
}

TEST_CASE("a pair with a wrong value is not said to have crashed") {
  const auto findings_on = [](int hosts) {
    const Judged judged = judge_job(
        job_on({hosts, 8}, "--all-pairs"),
        {.busbw_gb_s = [](const Case&, const std::vector<int>&) { return 470.0; },
         .tamper = [](const Case&, int rank, Entry& entry) { entry.samples[0].wrong = rank == 13 ? 1 : 0; }});
    return judged.messages("suspect_link") + judged.messages("suspect_host") +
           judged.messages("suspect_rail");
  };
  CHECK_THAT(findings_on(2), says("the pair had wrong values") && !says("crashed"));
  CHECK_THAT(findings_on(5), says("(4 had wrong values)") && !says("crashed"));
}

TEST_CASE("rail-aligned groups are judged as a split run, each by its share of the rails") {
  const std::string flags = "--rail-aligned --collectives allreduce -b 4G -e 4G";
  const Manifest manifest = job_on({6, 8}, flags);
  CHECK(case_names(manifest) == Strings{"allreduce 6x1 split", "allreduce 2x1 split"});
  CHECK(groups_of_case(manifest, 0).at(5) == every_nth(5, 8, 6));
  CHECK(groups_of_case(manifest, 1).size() == 24);

  int slow_rank = -1;
  double rail_gb_s = 47;
  std::mt19937 random(
      1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed): a test must repeat
  const Simulation simulation{[&](const Case&, const std::vector<int>& ranks) {
    return (has(ranks, slow_rank) ? 0.5 : 1) * rail_gb_s * std::uniform_real_distribution(0.97, 1.03)(random);
  }};
  const Judged healthy = judge_job(manifest, simulation);
  CHECK(healthy.result("allreduce 2x1").status == Status::pass);
  CHECK(healthy.result("allreduce 2x1").ceiling.expected == 50);
  CHECK(std::ranges::none_of(healthy.report.findings, &Finding::is_suspect));

  slow_rank = 21;
  const Judged faulty = judge_job(manifest, simulation);
  CHECK(faulty.subjects("suspect_rail") == Strings{"node2 GPU 5 beside mlx5_5"});
  for (const HostVerdict& host : faulty.report.hosts)
    CHECK((host.status == Verdict::fail) == (host.name == "node2"));

  for (const int rank : {5, 13, 21}) {
    slow_rank = rank;
    const Judged of_three = judge_job(job_on({3, 8}, flags), simulation);
    const std::string name = fmt::format("node{}", rank / 8);
    CHECK(of_three.subjects("suspect_rail") == Strings{name + " GPU 5 beside mlx5_5"});
    for (const HostVerdict& host : of_three.report.hosts)
      CHECK((host.status == Verdict::fail) == (host.name == name));
  }

  slow_rank = -1;
  rail_gb_s = 23;
  CHECK(judge_job(manifest, simulation).result("allreduce 2x1").status == Status::fail);
  const Judged shared = judge_job(job_on({2, 8}, flags, 4), simulation, {.rails = Rails{4, 400}});
  CHECK(shared.result("allreduce 2x1").ceiling.expected == 25);
  CHECK(shared.result("allreduce 2x1").status == Status::pass);
}

}  // namespace
}  // namespace shakedown
