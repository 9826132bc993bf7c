#include "bench/rdma/rdma_program.h"

#include "bench/rdma/rdma_plan.h"
#include "lib/core/error.h"
#include "lib/model/metric.h"

namespace shakedown {

std::string RdmaProgram::description() const {
  return "Measures and checks RDMA write, read and send on every rail, in both directions.\n"
         "One rank per host is enough: mpirun --map-by ppr:1:node rdma_matrix\n";
}

Plan RdmaProgram::plan(const Cluster& cluster) const {
  for (const Host& host : cluster.hosts) {
    if (!sweep_.settings.gpu_memory || !host.gpus.empty()) continue;
    throw Error("--memory gpu needs a GPU, and host {} has none ({})", host.name, host.gpu_problem());
  }
  return plan_rdma(sweep_, cluster);
}

Json RdmaProgram::own_parameters(const Manifest& manifest, const Case& planned, int rank) const {
  return own_ports(manifest, planned, rank);
}

std::string RdmaProgram::describe(const Case& planned) const {
  const auto settings = planned.parameters.get<RdmaCase>();
  return describe_sizes(settings.sizes) + (settings.gpu_memory ? " in GPU memory" : "");
}

std::string RdmaProgram::summarize_rdma(const Case& planned, const std::vector<const Trial*>& trials) {
  if (planned.test == "ib_reach") return "";
  const bool latency = less_is_better(planned.test);
  const auto sizes = planned.parameters.get<RdmaCase>().sizes;
  double worst = unknown;
  for (const Trial* trial : trials) {
    double total = 0;
    for (const Sample& reading : trial->readings) {
      if (reading.series == 0 && reading.bytes == (latency ? sizes.front() : sizes.back())) {
        total += reading.value;
      }
    }
    if (total > 0) worst = latency ? std::fmax(worst, total) : std::fmin(worst, total);
  }
  return fmt::format("{:>8} {}{}", format_figure(worst), unit_of_test(planned.test),
                     trials.size() > 1 ? fmt::format(", worst of {}", trials.size()) : "");
}

}  // namespace shakedown
