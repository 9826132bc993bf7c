#include <fcntl.h>
#include <sys/mman.h>

#include "launch/acceptance/acceptance.h"
#include "lib/core/units.h"

namespace shakedown {

int Launcher::nodes() const {
  if (!hosts.empty()) return static_cast<int>(hosts.size());
  return variable("SLURM_JOB_ID").empty() ? 1 : parse_integer(variable("SLURM_JOB_NUM_NODES", "1"), 1);
}

Strings Launcher::command(int ranks_per_node, const Strings& program) const {
  const bool allocated = hosts.empty() && !variable("SLURM_JOB_ID").empty();
  std::string line;
  if (name == "srun") {
    if (!allocated) throw Error("srun needs a Slurm allocation, and no list of hosts");
    line =
        "srun --mpi=pmix --kill-on-bad-exit=1 --cpu-bind=none --nodes {0} --ntasks {1} --ntasks-per-node {2}";
  } else if (name == "mpirun") {
    line = "mpirun --allow-run-as-root --oversubscribe --bind-to none --map-by ppr:{2}:node -np {1}";
    if (!allocated) line += " --host " + (hosts.empty() ? "localhost" : join(hosts, ":{2},")) + ":{2}";
    if (!variable("LD_LIBRARY_PATH").empty()) line += " -x LD_LIBRARY_PATH";
    // It insists on finding an ssh client, though it needs none here.
    if (!allocated && hosts.empty()) ::setenv("OMPI_MCA_plm_rsh_agent", "false", 0);  // NOLINT(*-mt-unsafe)
  } else {
    throw Error("the launcher is mpirun or srun, not '{}'", name);
  }
  Strings words =
      split(fmt::format(fmt::runtime(line), nodes(), nodes() * ranks_per_node, ranks_per_node), " ");
  words.insert(words.end(), program.begin(), program.end());
  return words;
}

int count_gpus(const Request& request) {
  // Each host answers "shakedown-gpus COUNT". A snapshot would show none where CUDA is broken.
  const std::string probe = R"(
      count=$(nvidia-smi -L | grep -c ^GPU); IFS=,; set -- $CUDA_VISIBLE_DEVICES
      [ -z "${CUDA_VISIBLE_DEVICES+set}" ] || [ "$count" -le $# ] || count=$#
      echo shakedown-gpus "$count")";
  Strings command = request.launcher.command(1, {"sh", "-c", probe});
  command.insert(command.begin(), {"timeout", "-k", "5", std::to_string(request.patience_s.value_or(120))});
  const Descriptor answers(::memfd_create("answers", MFD_CLOEXEC));
  run_child(command, answers.get(), File("/dev/null", O_WRONLY).descriptor());
  int most = 0;
  for (const std::string& line : split(content_of(fmt::format("/proc/self/fd/{}", answers.get())), "\n")) {
    const Strings words = split(line, " ");
    if (words.size() == 2 && words[0] == "shakedown-gpus") most = std::max(most, parse_integer(words[1], 0));
  }
  return most;
}

}  // namespace shakedown
