#include <numeric>

#include "bench/programs.h"
#include "bench/training/training.h"

namespace shakedown {

namespace {

Json own_cpus_of(const Manifest& manifest, const Case& planned, int rank) {
  if (!Test(planned.test).is(Role::concurrency)) return {};
  // The ranks whose GPUs are near the same CPUs divide those between them.
  const Cluster& cluster = manifest.cluster;
  const auto near_cpus = [&](int of) {
    return cluster.gpu_of(of) != nullptr ? cluster.gpu_of(of)->near_cpus : "";
  };
  std::vector<int> neighbours = cluster.host_of(rank).ranks;
  std::erase_if(neighbours, [&](int other) { return near_cpus(other) != near_cpus(rank); });
  return OwnCpus{static_cast<std::size_t>(std::ranges::find(neighbours, rank) - neighbours.begin()),
                 neighbours.size()};
}

std::string describe_training(const Case& planned) {
  const auto settings = planned.parameters.get<TrainCase>();
  const Workload& workload = settings.workload;
  if (!settings.command.empty()) return "your command";
  return fmt::format("{} x {}, batch {}, {}", workload.depth, workload.width, workload.batch,
                     workload.bf16 ? "bf16" : "fp32");
}

Headline summarize_training(const Case& planned, const Trials& trials) {
  const Test test(planned.test);
  const char* series = test.is(Role::concurrency) ? "process_it_per_s"
                       : test.is(Role::batch)     ? "processed_samples_per_s"
                                                  : "samples_per_s";
  double total = 0;
  for (const Trial* trial : trials) {
    const std::vector<double> values = trial->values(planned, series);
    total +=
        std::accumulate(values.begin(), values.end(), 0.0) / (test.is(Role::parallel) ? 1 : trial->members);
  }
  const double mean = total / static_cast<double>(trials.size());
  return {fmt::format("{:>11} {}", format_figure(mean), test->unit), {{test, mean}}};
}

}  // namespace

Program training_program() {
  const auto sweep = std::make_shared<TrainSweep>();
  const auto on_cpu = [sweep] { return sweep->device == TrainSweep::Device::cpu; };
  return {
      .name = "train_scaling",
      .introduction =
          {"Sweeps a PPO training workload: how many jobs fit on a GPU (concurrency), which batch size is "
           "fastest (batch), and how it scales over GPUs and nodes (parallel).\nUnder mpirun, start one rank "
           "per GPU.",
           {"train_scaling concurrency,batch", "mpirun --host a:8,b:8 -np 16 train_scaling parallel"}},
      .options = sweep->options(),
      .gpu_use = [=] { return on_cpu() ? GpuUse::none : GpuUse::if_present; },
      .spreads_when_bare = [=] { return !on_cpu() && has(sweep->modes, Test("parallel")); },
      .plan = [sweep](const Cluster& cluster) { return plan_training(*sweep, cluster); },
      .own_parameters = own_cpus_of,
      .describe = describe_training,
      .summarize = summarize_training,
      .find_gpus = SHAKEDOWN_IF_CUDA(find_cuda_gpus),
      .job_handler = run_training};
}

int run_train_scaling(int argc, char** argv) { return run_program(training_program(), argc, argv); }

}  // namespace shakedown
