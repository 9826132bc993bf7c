#include "launch/acceptance/launchers/launcher.h"

#include "analysis/import/run_folder/record.h"
#include "lib/core/error.h"
#include "lib/core/host_list.h"
#include "lib/core/secrets.h"

namespace shakedown {

std::string Launcher::network_for(const Strings& program) const {
  // The MPI backend measures MPI itself.
  const bool measures_mpi = contains_any(join(program, " "), {"--backend mpi", "--backend=mpi"});
  return !options_.interface.empty() ? options_.interface : measures_mpi ? "any" : "auto";
}

Invocation Launcher::with_program(Invocation launcher, const Strings& program) const {
  for (const Strings& more : {split(options_.flags, " \t\n"), program})
    launcher.words.insert(launcher.words.end(), more.begin(), more.end());
  launcher.variables[mpi_interface_variable] = network_for(program);
  return launcher;
}

std::unique_ptr<Launcher> make_launcher(const LauncherOptions& options) {
  if (options.name == "mpirun") return make_mpirun(options);
  if (options.name == "srun") return make_srun(options);
  throw Error("the launcher is mpirun or srun, not '{}'", options.name);
}

Strings slurm_allocation() {
  return variable("SLURM_JOB_ID").empty() ? Strings{} : expand_hosts(variable("SLURM_JOB_NODELIST"));
}

bool is_in_the_allocation(const std::string& host) {
  static const Strings nodes = slurm_allocation();
  return std::ranges::any_of(nodes, [&](const std::string& node) { return is_same_host(node, host); });
}

std::string this_machine() { return read_system_file("/proc/sys/kernel/hostname").value_or("localhost"); }

std::string without_secrets(std::string output, const LauncherOptions& options) {
  // A shorter one is no secret, and would be found in other words.
  constexpr std::size_t least_bytes = 8;
  for (const std::string& value : recordable_flags(split(options.flags, " \t\n")).hidden) {
    for (std::size_t at = 0;
         value.size() >= least_bytes && (at = output.find(value, at)) != std::string::npos;
         at += hidden_value.size())
      output.replace(at, value.size(), hidden_value);
  }
  return output;
}

}  // namespace shakedown
