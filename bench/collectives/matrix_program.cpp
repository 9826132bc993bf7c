#include "bench/collectives/matrix_program.h"

#include "bench/collectives/matrix_plan.h"
#include "bench/collectives/mpi_backend.h"
#include "bench/collectives/spare_rounds.h"

namespace shakedown {

std::string MatrixProgram::description() const {
  return "Measures and checks six collectives over GPUs per node, node counts, PXN and message sizes.\n"
         "Start one rank per GPU: mpirun -np 16 nccl_matrix\n";
}

Plan MatrixProgram::plan(const Cluster& cluster) const { return plan_matrix(sweep_, cluster); }

std::vector<std::vector<int>> MatrixProgram::spare_round(const Ledger& ledger, const Block& block,
                                                         std::size_t round) const {
  return search_round(ledger, block, round);
}

std::string MatrixProgram::describe(const Case& planned) const {
  return describe_sizes(planned.parameters.get<MeasureSettings>().sizes);
}

std::string MatrixProgram::summarize_collective(const Case& planned,
                                                const std::vector<const Trial*>& trials) {
  double worst = std::numeric_limits<double>::infinity();
  for (const Trial* trial : trials) {
    double peak = 0;
    for (const TrialPoint& point : trial->points) {
      if (point.series == 0) peak = std::max(peak, algbw_gb_s(point.bytes, point.slowest_us));
    }
    worst = std::min(worst, peak);
  }
  const int ranks = planned.shape().ranks();
  if (ranks == 1) return fmt::format("{:>8} GB/s algbw", format_figure(worst));
  return fmt::format("{:>8} GB/s busbw{}", format_figure(worst * bus_factor(planned.test, ranks)),
                     trials.size() > 1 ? fmt::format(", worst of {}", trials.size()) : "");
}

JobHandler MatrixProgram::job_handler() const {
  return collective_handler([this](const Job& job) {
    // Only a job that runs in the supervisor comes with its group's MPI ranks.
    return job.ranks.empty() ? platform_.make_backend(job) : make_mpi_backend();
  });
}

}  // namespace shakedown
