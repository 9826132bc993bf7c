#include "launch/acceptance/launchers/mpirun.h"

namespace shakedown {

Strings MpirunLauncher::own_hosts() const {
  const Strings hosts = allocation_.empty() ? default_hostfile() : allocation_;
  return hosts.empty() ? Strings{this_machine()} : hosts;
}

bool MpirunLauncher::may_use(const std::string& host) const {
  return allocation_.empty() || is_in_the_allocation(host);
}

Invocation MpirunLauncher::start(const Strings& hosts, int ranks_each, const Strings& program) const {
  const bool here = allocation_.empty() && hosts == Strings{this_machine()};
  const Strings named = here ? Strings{"localhost"} : hosts == allocation_ ? Strings{} : hosts;
  Invocation launch = mpirun_on(named, hosts.size(), ranks_each, program, process_environment());
  // It insists on finding an ssh client, though it needs none here.
  if (here) launch.variables["OMPI_MCA_plm_rsh_agent"] = variable("OMPI_MCA_plm_rsh_agent", "false");
  return launch;
}

Invocation MpirunLauncher::mpirun_on(const Strings& named, std::size_t count, int ranks_each,
                                     const Strings& program, Environment environment) const {
  const std::string network = network_for(program);
  environment[mpi_interface_variable] = network;
  Invocation launch{mpirun_.command(static_cast<int>(count), ranks_each, named, environment)};
  // The ranks would see to this too. Here it also shows in the command that the run folder keeps.
  const bool chosen = contains_any(options().flags, {"pml", "btl "}) ||
                      !(environment["OMPI_MCA_pml"] + environment["OMPI_MCA_btl"]).empty();
  if (network != "any" && !mpirun_.is_mpich() && !chosen)
    launch.words.insert(launch.words.begin() + 1, {"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"});
  return with_program(launch, program);
}

}  // namespace shakedown
