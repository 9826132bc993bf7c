#include "launch/acceptance/launchers/launcher.h"
#include "lib/core/process/process.h"

namespace shakedown {
namespace {

/// Over ssh, or within a Slurm allocation through Slurm's daemons.
class MpirunLauncher final : public Launcher {
 public:
  using Launcher::Launcher;

  [[nodiscard]] Strings own_hosts() const override {
    return allocation_.empty() ? Strings{this_machine()} : allocation_;
  }

  [[nodiscard]] bool may_use(const std::string& host) const override {
    return allocation_.empty() || is_in_the_allocation(host);
  }

  [[nodiscard]] Invocation start(const Strings& hosts, int ranks_each,
                                 const Strings& program) const override {
    const bool here = allocation_.empty() && hosts == Strings{this_machine()};
    const std::string network = network_for(program);
    Environment environment = process_environment();
    environment[mpi_interface_variable] = network;
    const Strings named = here ? Strings{"localhost"} : hosts == allocation_ ? Strings{} : hosts;
    Invocation launch{mpirun_.command(static_cast<int>(hosts.size()), ranks_each, named, environment)};
    // The ranks would see to this too. Here it also shows in the command that the run folder keeps.
    const bool chosen = contains_any(options().flags, {"pml", "btl "}) ||
                        !(variable("OMPI_MCA_pml") + variable("OMPI_MCA_btl")).empty();
    if (network != "any" && !mpirun_.is_mpich() && !chosen) {
      launch.words.insert(launch.words.begin() + 1,
                          {"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"});
    }
    // It insists on finding an ssh client, though it needs none here.
    if (here) launch.variables["OMPI_MCA_plm_rsh_agent"] = variable("OMPI_MCA_plm_rsh_agent", "false");
    return with_program(launch, program);
  }

 private:
  Strings allocation_ = slurm_allocation();
  Mpirun mpirun_;
};

}  // namespace

std::unique_ptr<Launcher> make_mpirun(const LauncherOptions& options) {
  return std::make_unique<MpirunLauncher>(options);
}

}  // namespace shakedown
