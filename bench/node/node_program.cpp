#include "bench/node/node.h"
#include "bench/programs.h"
#include "bench/rdma/rdma.h"

#ifdef SHAKEDOWN_CUDA
#include "lib/device/cuda/cuda_support.h"
#endif

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(NodeCase, stress_s, gemm_s, gemm_size, pattern_share, dcgm_level, dcgm_timeout_s, brief)

namespace {

auto& registered_checks() {
  static std::multimap<int, Check (*)(const NodeSweep&)> by_place;
  return by_place;
}

Options node_options(NodeSweep& sweep) {
  using Text = const std::string&;
  const auto seconds = [](double& setting) {
    return [&setting](Text text) { setting = std::min(parse_positive(text), 1e6); };
  };
  return {
      {"--gate", "",
       "Check this host in seconds, print the verdict in one line and exit with it. Keeps a file only with "
       "-o",
       [&](Text text) { sweep.gate = parse_switch(text); }},
      {"--brief", "", "Run the items in the gate's short form",
       [&](Text text) { sweep.brief = parse_switch(text); }},
      {"--part", "short|dcgm|stress",
       "Only the short items, only DCGM, or only the stress between two readings of the health (all)",
       [&](Text text) {
         sweep.part = one_of("part", text, {"short", "dcgm", "stress"});
       }},
      {"--stress-duration", "SECONDS", "(1800)", seconds(sweep.stress_s)},
      {"--corruption-duration", "SECONDS", "For the search for wrong arithmetic (120)",
       seconds(sweep.corruption_s)},
      {"--gemm-duration", "SECONDS", "For each type's sustained rate (3)", seconds(sweep.gemm_s)},
      {"--gemm-size", "N",
       "The side of the matrices, a multiple of 128 (8192). The built-in limits are for the default",
       [&](Text text) {
         sweep.gemm_size = parse_integer(text, 128, 32768);
         if (sweep.gemm_size % 128 != 0) throw Error("{} is not a multiple of 128", text);
       }},
      {"--pattern-percent", "N", "How much of the free memory the pattern test covers (95)",
       [&](Text text) { sweep.pattern_share = parse_integer(text, 1, 99) / 100.0; }},
      {"--dcgm-level", "1-4", "For dcgmi diag -r (3)",
       [&](Text text) { sweep.dcgm_level = parse_integer(text, 1, 4); }},
      {"--dcgm-timeout", "SECONDS", "(by level: 300, 1200, 3600 or 10800)", seconds(sweep.dcgm_timeout_s)},
      {"--training-duration", "SECONDS", "(10)", seconds(sweep.training_s)},
      {"--rdma-duration", "SECONDS", "For each bandwidth on each port (1)", seconds(sweep.rdma_s)},
      {"--nccl-stepfactor", "2|2048", "Every size from 1 MiB to 2 GiB, or only those two (2)",
       [&](Text text) {
         sweep.nccl_factor = one_of("factor", text, {"2", "2048"}) == "2" ? 2 : 2048;
       }},
  };
}

bool is_in_part(const Check& check, const Cluster& cluster, const std::string& part) {
  const std::string item(check.name);
  if (part == "short") return item != "dcgm" && item != "stress";
  // Some counters are read before the stress and afterwards, to show what it added.
  return item == part || (part == "stress" && check.repeats_at_end && check.obstacle(cluster).empty());
}

#ifdef SHAKEDOWN_CUDA
void run_on_own_gpu(const CheckJob& item, GpuLoad load) {
  select_gpu(item.job.gpu_uuid);
  load(item);
}
#endif

}  // namespace

Registration::Registration(int place, Check (*make)(const NodeSweep&)) noexcept {
  registered_checks().emplace(place, make);
}

Check node_item(std::string_view name, const NodeSweep& sweep) {
  for (const auto& [place, make] : registered_checks())
    if (Check check = make(sweep); check.name.value == name) return check;
  throw Error("node_check has no item '{}'", name);
}

Devices real_devices() {
  return {SHAKEDOWN_IF_CUDA(find_cuda_gpus), open_nvml, SHAKEDOWN_IF_CUDA(run_on_own_gpu)};
}

Program node_program(Devices devices) {
  const auto sweep = std::make_shared<NodeSweep>();
  std::vector<Check> checks;
  for (const auto& [place, make] : registered_checks()) checks.push_back(make(*sweep));
  Program program = check_program(
      {.name = "node_check",
       .introduction = {"Checks every host by itself, all at once: " + join(items_of(checks)) +
                            ".\nStart one rank per GPU, or start it with no launcher to check this machine.",
                        {"node_check --config quick    # this machine, in about two minutes",
                         "mpirun --hostfile hosts --map-by ppr:8:node node_check"}},
       .checks = checks,
       .devices = std::move(devices),
       .options = node_options(*sweep) + device_options(sweep->devices),
       .parameters = [sweep] { return Json(NodeCase(*sweep)); },
       .includes =
           [sweep](const Check& check, const Cluster& cluster) {
             return sweep->part.empty() || is_in_part(check, cluster, sweep->part);
           },
       .adjust =
           [sweep](Plan& plan, const Cluster&) {
             if (sweep->brief) shorten_for_the_gate(plan);
           }});
  program.instead = [sweep](const RunOptions& options, const Strings& arguments) {
    return sweep->gate ? std::optional(run_gate(options, arguments)) : std::nullopt;
  };
  return program;
}

int run_node_check(int argc, char** argv) { return run_program(node_program(), argc, argv); }

}  // namespace shakedown
