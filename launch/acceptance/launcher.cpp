#include <fcntl.h>
#include <sys/mman.h>

#include "launch/acceptance/acceptance.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

Strings srun_command(const Launcher& launcher, int ranks_per_node, const Mpirun& mpirun) {
  const bool chosen = contains(launcher.flags, "--mpi") || !variable("SLURM_MPI_TYPE").empty();
  const char* usual = mpirun.is_mpich() ? "--mpi=pmi2" : "--mpi=pmix";
  return split(
      fmt::format("srun {} --kill-on-bad-exit=1 --cpu-bind=none --nodes {} --ntasks {} --ntasks-per-node {}",
                  chosen ? "" : usual, launcher.nodes(), launcher.nodes() * ranks_per_node, ranks_per_node),
      " ");
}

/// The largest number that `script` prints on any host, with `argument` as its $0. If no host answers, it
/// shows what the launcher said and returns nothing.
std::optional<int> most_on_any_host(const Launcher& launcher, std::optional<int> patience_s,
                                    const std::string& script, const std::string& argument) {
  Strings command = launcher.command(1, {"sh", "-c", "echo shakedown-count $(" + script + ")", argument});
  command.insert(command.begin(), {"timeout", "-k", "5", std::to_string(patience_s.value_or(120))});
  const Descriptor answers(::memfd_create("answers", MFD_CLOEXEC));
  run_child(command, answers.get(), answers.get());
  const Strings lines = split(content_of(fmt::format("/proc/self/fd/{}", answers.get())), "\n");
  std::optional<int> most;
  for (const std::string& line : lines) {
    const Strings words = split(line, " ");
    if (words.size() > 1 && words[words.size() - 2] == "shakedown-count")
      most = std::max(most.value_or(0), parse_integer(words.back(), 0));
  }
  if (most) return most;
  print_line(fmt::format("No host answered when asked for its {}. {} said{}", argument, launcher.name,
                         lines.empty() ? " nothing" : ":"));
  for (std::size_t line = 0; line < std::min<std::size_t>(lines.size(), 20); ++line)
    print_line("    " + lines[line]);
  return most;
}

}  // namespace

int Launcher::nodes() const {
  if (!hosts.empty()) return static_cast<int>(hosts.size());
  return variable("SLURM_JOB_ID").empty() ? 1 : parse_integer(variable("SLURM_JOB_NUM_NODES", "1"), 1);
}

Strings Launcher::command(int ranks_per_node, const Strings& program) const {
  const bool allocated = hosts.empty() && !variable("SLURM_JOB_ID").empty();
  if (name != "mpirun" && name != "srun") throw Error("the launcher is mpirun or srun, not '{}'", name);
  if (name == "srun" && !allocated) throw Error("srun needs a Slurm allocation, and no list of hosts");
  static const Mpirun mpirun;
  // The MPI backend measures MPI itself.
  const bool measures_mpi = contains_any(join(program, " "), {"--backend mpi", "--backend=mpi"});
  const std::string network = !interface.empty() ? interface : measures_mpi ? "any" : "auto";
  ::setenv(mpi_interface_variable, network.c_str(), 1);  // NOLINT(*-mt-unsafe)
  Strings words;
  if (name == "srun") {
    words = srun_command(*this, ranks_per_node, mpirun);
  } else {
    const bool here = !allocated && hosts.empty();
    words =
        mpirun.command(nodes(), ranks_per_node, here ? Strings{"localhost"} : hosts, process_environment());
    // The ranks would see to this too. Here it also shows in the command that the run folder keeps.
    const bool chosen = contains_any(flags, {"pml", "btl "}) ||
                        !(variable("OMPI_MCA_pml") + variable("OMPI_MCA_btl")).empty();
    if (network != "any" && !mpirun.is_mpich() && !chosen)
      words.insert(words.begin() + 1, {"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"});
    // It insists on finding an ssh client, though it needs none here.
    if (here) ::setenv("OMPI_MCA_plm_rsh_agent", "false", 0);  // NOLINT(*-mt-unsafe)
  }
  for (const std::string& word : split(flags, " \t\n")) words.push_back(word);
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

std::optional<int> count_gpus(const Launcher& launcher, std::optional<int> patience_s) {
  // A snapshot would show none where CUDA is broken.
  const std::string probe = R"(
      count=$(nvidia-smi -L 2>/dev/null | grep -c ^GPU); IFS=,; set -- $CUDA_VISIBLE_DEVICES
      [ -z "${CUDA_VISIBLE_DEVICES+set}" ] || [ "$count" -le $# ] || count=$#
      echo "$count")";
  return most_on_any_host(launcher, patience_s, probe, "GPUs");
}

void require_directory(const Launcher& launcher, std::optional<int> patience_s,
                       const std::string& directory) {
  // A mount that hangs is there, and storage_check names it.
  const std::string probe = R"(timeout -s KILL 10 test -d "$0" >/dev/null; [ $? = 1 ] && echo 0 || echo 1)";
  if (most_on_any_host(launcher, patience_s, probe, directory) == 0)
    throw Error("no host has the directory {}", directory);
}

}  // namespace shakedown
