#include "bench/training/train_program.h"

#include <numeric>

#include "bench/training/train_plan.h"
#include "lib/core/error.h"
#include "lib/model/metric.h"

namespace shakedown {

std::string TrainProgram::description() const {
  return "Sweeps a PPO training workload: how many jobs fit on a GPU (concurrency), which batch size is\n"
         "fastest (batch), and how it scales over GPUs and nodes (parallel). Under mpirun, start one rank "
         "per GPU.\n";
}

Plan TrainProgram::plan(const Cluster& cluster) const { return plan_training(sweep_, cluster); }

Json TrainProgram::own_parameters(const Manifest& manifest, const Case& planned, int rank) const {
  if (planned.test != "concurrency") return {};
  // The ranks whose GPUs are near the same CPUs divide those between them.
  const Cluster& cluster = manifest.cluster;
  const auto near_cpus = [&](int of) {
    return cluster.gpu_of(of) != nullptr ? cluster.gpu_of(of)->near_cpus : "";
  };
  std::vector<int> neighbours = cluster.host_of(rank).ranks;
  std::erase_if(neighbours, [&](int other) { return near_cpus(other) != near_cpus(rank); });
  return {{"neighbour", std::find(neighbours.begin(), neighbours.end(), rank) - neighbours.begin()},
          {"neighbours", neighbours.size()}};
}

std::string TrainProgram::describe(const Case& planned) const {
  const auto settings = planned.parameters.get<TrainCase>();
  const Workload& workload = settings.workload;
  if (!settings.command.empty()) return "your command";
  return fmt::format("{} x {}, batch {}, {}", workload.depth, workload.width, workload.batch,
                     workload.bf16 ? "bf16" : "fp32");
}

std::string TrainProgram::summarize(const Case& planned, const std::vector<const Trial*>& trials) const {
  const char* series = planned.test == "concurrency" ? "process_it_per_s"
                       : planned.test == "batch"     ? "processed_samples_per_s"
                                                     : "samples_per_s";
  double total = 0;
  for (const Trial* trial : trials) {
    const std::vector<double> values = trial->values(planned, series);
    total += std::accumulate(values.begin(), values.end(), 0.0) /
             (planned.test == "parallel" ? 1 : trial->members);
  }
  return fmt::format("{:>11} {}", format_figure(total / static_cast<double>(trials.size())),
                     unit_of_test(planned.test));
}

}  // namespace shakedown
