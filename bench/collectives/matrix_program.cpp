#include "bench/collectives/matrix.h"
#include "bench/programs.h"
#include "lib/model/tuning.h"
#include "lib/plan/job_step.h"
#include "lib/plan/pair_search.h"

namespace shakedown {
namespace {

/// Pairs that NVLink joins are several times as fast, so each kind is set against its own.
void level_nvlink_pairs(std::vector<PairResult>& results, const Cluster& cluster) {
  std::vector<std::size_t> domain_of(cluster.hosts.size());
  const std::vector<HostGroup> domains = nvlink_domains(cluster);
  for (std::size_t domain = 0; domain < domains.size(); ++domain)
    for (const int host : domains[domain]) domain_of[static_cast<std::size_t>(host)] = domain;
  const auto joined = [&](const PairResult& pair) {
    return domain_of[static_cast<std::size_t>(pair.first)] ==
           domain_of[static_cast<std::size_t>(pair.second)];
  };
  std::vector<PairResult> inside;
  std::vector<PairResult> across;
  std::ranges::partition_copy(results, std::back_inserter(inside), std::back_inserter(across), joined);
  const double ratio = inside.empty() ? 0 : peer_level_of(across).typical / peer_level_of(inside).typical;
  for (PairResult& pair : results)
    if (joined(pair) && ratio > 0 && std::isfinite(ratio)) pair.value *= ratio;
}

/// The results of a case's rounds before `end_round`, at its largest size.
std::vector<PairResult> pair_results(const RecordedRun& recorded, std::size_t case_index,
                                     std::size_t end_round) {
  const Cluster& cluster = recorded.manifest.cluster;
  const Case& planned = recorded.manifest.plan.cases[case_index];
  std::vector<PairResult> results;
  for (const auto& [key, trial] : recorded.trials) {
    if (key.case_index != case_index || key.round >= end_round || !(trial.failed() || trial.whole(planned))) {
      continue;
    }
    std::vector<int> hosts;
    for (const int rank : trial.ranks) add_once(hosts, cluster.ranks.at(static_cast<std::size_t>(rank)).host);
    if (hosts.size() != 2) continue;
    PairResult& result =
        results.emplace_back(PairResult{std::min(hosts[0], hosts[1]), std::max(hosts[0], hosts[1])});
    for (const TrialPoint& point : trial.points) {
      if (trial.failed() || point.series != 0 || !point.valid) continue;
      result.value = algbw_gb_s(point.bytes, point.slowest_us);
      result.noise = point.spread;
    }
  }
  level_nvlink_pairs(results, cluster);
  return results;
}

std::string describe_collective(const Case& planned) {
  if (planned.test == layer_test) return "all patterns";
  return describe_sizes(planned.parameters.get<MeasureSettings>().sizes);
}

Headline summarize_collective(const Case& planned, const Trials& trials) {
  if (planned.test == layer_test)
    return {fmt::format("{:>8} ms", format_figure(trials[0]->points[0].slowest_us / 1e3))};
  double worst = std::numeric_limits<double>::infinity();
  for (const Trial* trial : trials) {
    double peak = 0;
    for (const TrialPoint& point : trial->points) {
      if (point.series == 0) peak = std::max(peak, algbw_gb_s(point.bytes, point.slowest_us));
    }
    worst = std::min(worst, peak);
  }
  const int ranks = planned.shape().ranks();
  if (ranks == 1) return {fmt::format("{:>8} GB/s algbw", format_figure(worst))};
  const double busbw = worst * parse_collective(planned.test).bus_factor(ranks);
  return {fmt::format("{:>8} GB/s busbw{}", format_figure(busbw), worst_of(trials)),
          {{planned.test, busbw, trials[0]->points.back().bytes}}};
}

}  // namespace

std::vector<std::vector<int>> search_round(const RecordedRun& recorded, const Block& block,
                                           std::size_t round) {
  const Cluster& cluster = recorded.manifest.cluster;
  const Plan& plan = recorded.manifest.plan;
  const Case& planned = plan.cases[block.first_case];
  const std::vector<int>& slots = plan.tilings[planned.tiling].slots;
  if (planned.label.starts_with(repeat_label)) return tuning_round(recorded, block);
  std::vector<std::vector<int>> groups;
  if (!planned.diagnostic) {
    for (const HostGroup& pair : next_search_round(
             cluster.host_count(), pair_results(recorded, block.first_case, round), {cluster.leaves})) {
      groups.push_back(ranks_of(cluster, pair, slots));
    }
    return groups;
  }
  const auto search = std::ranges::find_if(plan.cases, [&](const Case& other) {
    return other.skip_reason.empty() && plan.tilings[other.tiling].spare_rounds > 0;
  });
  const std::vector<PairResult> results =
      pair_results(recorded, static_cast<std::size_t>(search - plan.cases.begin()),
                   std::numeric_limits<std::size_t>::max());
  for (const HostGroup& pair : narrowing_pairs(cluster.host_count(), results, {cluster.leaves})) {
    for (const int slot : slots) groups.push_back(ranks_of(cluster, pair, {slot}));
  }
  return groups;
}

Program matrix_program(BackendMaker make_backend, ProductLoadMaker make_load) {
  const auto sweep = std::make_shared<Sweep>();
  // Only a job that runs in the supervisor comes with its group's MPI ranks.
  const auto either = [=](const Job& job) {
    return job.ranks.empty() ? make_backend(job) : make_mpi_backend();
  };
  return {.name = "nccl_matrix",
          .introduction =
              {"Measures and checks NCCL's collectives over GPUs per node, node counts, PXN and message "
               "sizes.\nStart one rank per GPU.",
               {"mpirun --host a:8,b:8 -np 16 nccl_matrix && analyze results.h5",
                "mpirun --hostfile hosts --map-by ppr:8:node nccl_matrix --locate"}},
          .options = sweep->options(),
          .sweep_folder = "",
          .configure = [sweep](const Setting& config) { sweep->configure(config); },
          .gpu_use = [sweep] { return sweep->backend == Backend::nccl ? GpuUse::one_each : GpuUse::none; },
          .plan = [sweep](const Cluster& cluster) { return plan_matrix(*sweep, cluster); },
          .spare_round = search_round,
          .describe = describe_collective,
          .summarize = summarize_collective,
          .find_gpus = SHAKEDOWN_IF_CUDA(find_cuda_gpus),
          .job_handler = collective_handler(either, parse_collective, make_load)};
}

int run_nccl_matrix(int argc, char** argv) { return run_program(matrix_program(), argc, argv); }

}  // namespace shakedown
