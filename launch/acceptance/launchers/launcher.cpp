#include "launch/acceptance/launchers/launcher.h"

#include "analysis/import/run_folder/record.h"
#include "launch/acceptance/launchers/mpirun.h"
#include "lib/cluster/kubernetes.h"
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

std::string Launcher::recordable_command(const Strings& hosts, int ranks_each, const Strings& program) const {
  Invocation command = start(hosts, ranks_each, program);
  const Strings flags = split(options_.flags, " \t\n");
  const auto given = std::ranges::find_end(command.words, flags);
  const Strings shown = recordable_flags(flags).words;
  command.words.insert(command.words.erase(given.begin(), given.end()), shown.begin(), shown.end());
  return command.text();
}

std::unique_ptr<Launcher> make_launcher(const LauncherOptions& options) {
  if (options.name == "mpirun") {
    return kubernetes_node() && !default_hostfile().empty() ? make_mpi_job(options)
                                                            : std::make_unique<MpirunLauncher>(options);
  }
  if (options.name == "kubernetes") return make_kubernetes(options);
  if (options.name == "srun") return make_srun(options);
  throw Error("the launcher is mpirun, srun or kubernetes, not '{}'", options.name);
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
