#include "launch/acceptance/launchers/launcher.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

class SrunLauncher final : public Launcher {
 public:
  using Launcher::Launcher;

  [[nodiscard]] Strings own_hosts() const override { return slurm_allocation(); }

  [[nodiscard]] bool may_use(const std::string& host) const override { return is_in_the_allocation(host); }

  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each,
                                 const Strings& program) const override {
    const bool chosen = contains(options().flags, "--mpi") || !variable("SLURM_MPI_TYPE").empty();
    const char* usual = mpirun_.is_mpich() ? "--mpi=pmi2" : "--mpi=pmix";
    const std::string line = fmt::format(
        "srun {} --kill-on-bad-exit=1 --cpu-bind=none --nodelist {} --nodes {} --ntasks {} --ntasks-per-node "
        "{}",
        chosen ? "" : usual, host_list(hosts), hosts.size(), std::ssize(hosts) * ranks_each, ranks_each);
    Invocation launch{split(line, " ")};
    // Slurm's usual PMIx barrier, the tree, waits for no other node in a step of fewer nodes than TreeWidth.
    // A rank can then leave MPI_Init early and crash another.
    launch.variables["SLURM_PMIX_FENCE"] = variable("SLURM_PMIX_FENCE", "ring");
    // Its PMIx plugin also confuses a node's place in the step with its place in the job, and can hang if
    // they differ. So the step is told that its nodes are the whole job.
    launch.variables["SLURM_JOB_NODELIST"] = host_list(hosts);
    return with_program(launch, program);
  }

 private:
  Mpirun mpirun_;
};

}  // namespace

std::unique_ptr<Launcher> make_srun(const LauncherOptions& options) {
  if (slurm_allocation().empty()) throw Error("srun needs a Slurm allocation");
  return std::make_unique<SrunLauncher>(options);
}

}  // namespace shakedown
