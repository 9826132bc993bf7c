#include "bench/programs.h"
#include "bench/soak/soak.h"
#include "lib/cluster/ports.h"
#include "lib/model/program_metrics.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(SoakCase, seconds, stretches, bytes, ranks_per_host, gemm_size)

namespace {

struct SoakSweep {
  double seconds = 3600;
  Backend backend = Backend::nccl;
  std::optional<std::uint64_t> bytes;
  /// For the readings before and after.
  NodeSweep node{{.brief = true}};
};

/// Groups of four to seven hosts, so that each has at least three partners. Neighbours and distant hosts take
/// turns, and each pair of rounds starts further on.
Round soak_groups(int hosts, int round) {
  const int count = std::max(hosts / 4, 1);
  Round groups(static_cast<std::size_t>(count));
  for (int place = 0; place < hosts; ++place) {
    const int group = round % 2 == 0 ? place % count : place * count / hosts;
    groups[static_cast<std::size_t>(group)].push_back((place + round / 2) % hosts);
  }
  for (HostGroup& group : groups) std::ranges::sort(group);
  return groups;
}

Strings soak_series_for(const Cluster& cluster, bool gpus) {
  Strings series{soak_series::duration, soak_series::stall, "soak_wrong_values"};
  if (cluster.host_count() > 1) series.emplace_back(soak_series::fabric);
  if (cluster.host_count() > 2) series.emplace_back(soak_series::slowest_path);
  if (cluster.ranks_per_host() > 1) series.emplace_back("soak_inside");
  if (gpus) {
    series.insert(series.end(), {"soak_tflops", "soak_temperature", "soak_memory_temperature",
                                 "soak_throttled", "soak_wrong_products", "soak_xids"});
  }
  if (!cluster.hosts[0].ports.empty() && !cluster.rehearsal)
    series.insert(series.end(), {"soak_flaps", "soak_link_errors"});
  return series;
}

void plan_soak(CheckPlanner& planner, const SoakSweep& sweep) {
  // The file's size follows from these two, whatever the duration.
  constexpr int most_rounds = 12;
  constexpr int most_stretches = 120;
  const Cluster& cluster = planner.cluster;
  const bool gpus = sweep.backend == Backend::nccl;
  const int rounds = std::clamp(static_cast<int>(sweep.seconds / 600), 1, most_rounds);
  const double seconds = sweep.seconds / rounds;
  const SoakCase settings{seconds, std::min(most_stretches / rounds, static_cast<int>(seconds)),
                          sweep.bytes.value_or(!gpus               ? 32 * kib
                                               : cluster.rehearsal ? mib
                                                                   : 128 * mib),
                          cluster.ranks_per_host()};
  Case& planned = planner.add(RankChoice::every_rank, seconds + 5, soak_series_for(cluster, gpus));
  planned.parameters = settings;
  planned.fixed_s = seconds;
  planned.timeline = true;
  planned.points =
      7 * static_cast<std::size_t>(settings.stretches + 2) + 7 * std::size_t{max_soak_events + 2};
  Plan& plan = planner.plan;
  plan.backend = name_of(sweep.backend);
  plan.tilings.back().rounds.clear();
  for (int round = 0; round < rounds; ++round)
    plan.tilings.back().rounds.push_back(soak_groups(cluster.host_count(), round));
  if (!gpus) return;
  // Each GPU then sends through its own rail, so that a dip can be put down to one.
  plan.variants.back().environment["NCCL_PXN_DISABLE"] = "1";
  if (!usable_rails(model_host(cluster).ports).empty())
    plan.variants.back().environment["NCCL_MNNVL_ENABLE"] = "0";
}

/// The health is read where there is any to read. Ranks that share a GPU would count each other as strangers.
void drop_needless_readings(Plan& plan, const Cluster& cluster) {
  std::erase_if(plan.cases, [&](const Case& planned) {
    return !planned.timeline && (!planned.skip_reason.empty() || cluster.rehearsal);
  });
}

Options soak_options(SoakSweep& sweep) {
  using Text = const std::string&;
  return {{"--duration", "DURATION", "Such as 90s, 30m or 12h (1h)",
           [&](Text text) { sweep.seconds = parse_soak_duration(text); }},
          {"--backend", "nccl|mpi", "NCCL on GPUs (the default), or MPI on host memory with no products",
           [&](Text text) {
             sweep.backend = enum_named<Backend>("backend", lower(text), Strings{"nccl", "mpi"});
           }},
          {"--size", "SIZE", "Of each message (128M; 32K with MPI)", [&](Text text) {
             sweep.bytes = parse_size(text);
             if (*sweep.bytes % kib != 0 || *sweep.bytes > gib)
               throw Error("{} is not a whole number of KiB up to 1G", text);
           }}};
}

}  // namespace

Program soak_program(const SoakDevices& devices) {
  const auto sweep = std::make_shared<SoakSweep>();
  const Check check{.name = "soak",
                    .metrics = soak_metrics,
                    .obstacle = [](const Cluster&) { return std::string(); },
                    .plan = [sweep](CheckPlanner& planner) { plan_soak(planner, *sweep); },
                    .measure = Check::Measure([devices](const CheckJob& item) { run_soak(item, devices); }),
                    .options = soak_options(*sweep),
                    .headlines = {"soak_tflops", soak_series::fabric}};
  Program program = check_program(
      {.name = "soak_check",
       .introduction =
           {"Loads the GPUs and the fabric together for hours, with checked data, and records when and "
            "where anything slows down or fails.\nStart one rank per GPU.",
            {"mpirun --hostfile hosts --map-by ppr:8:node soak_check --duration 12h"}},
       .checks = {node_item("health", sweep->node), node_item("nvlink", sweep->node), check},
       .devices = devices.gpus,
       .adjust = drop_needless_readings});
  std::erase_if(program.options, [](const Option& option) {
    return has(Strings{"only", "skip"}, option.key());
  });
  program.gpu_use = {[sweep] { return sweep->backend == Backend::nccl ? GpuUse::one_each : GpuUse::none; }};
  program.spreads_when_bare = [sweep] { return sweep->backend == Backend::nccl; };
  program.own_parameters = [of_the_gpu = program.own_parameters](const Manifest& manifest,
                                                                 const Case& planned, int rank) {
    Json own = of_the_gpu(manifest, planned, rank);
    const Host& host = manifest.cluster.host_of(rank);
    own["ports"] = Json::array();
    for (const Port& port : rank == host.ranks[0] ? host.ports : std::vector<Port>{})
      own["ports"].push_back(port.name());
    return own;
  };
  return program;
}

int run_soak_check(int argc, char** argv) { return run_program(soak_program(), argc, argv); }

}  // namespace shakedown
