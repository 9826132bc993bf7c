#include "lib/core/process/mpirun.h"

namespace shakedown {

Strings forwarded_variables(const Environment& environment) {
  const Environment relevant = relevant_variables(environment);
  const Strings prefixes{"UCX_", "FI_", "OFI_NCCL_", "MLX5_"};
  Strings names;
  for (const auto& entry : environment) {
    const std::string& name = entry.first;
    const bool of_a_transport =
        std::ranges::any_of(prefixes, [&](const std::string& prefix) { return name.starts_with(prefix); });
    if (relevant.contains(name) || of_a_transport || name == "LD_LIBRARY_PATH" ||
        name == mpi_interface_variable)
      names.push_back(name);
  }
  return names;
}

Mpirun::Mpirun(std::string program)
    : program_(std::move(program)),
      mpich_(contains_any(output_of(shell_quoted(program_) + " --version", 30).value_or(""),
                          {"HYDRA", "Intel(R) MPI"})) {}

Strings Mpirun::command(int nodes, int ranks_per_node, const Strings& hosts,
                        const Environment& environment) const {
  const std::string each = std::to_string(ranks_per_node);
  const std::string all = std::to_string(nodes * ranks_per_node);
  Strings words{program_};
  const auto add = [&](const Strings& more) { words.insert(words.end(), more.begin(), more.end()); };
  if (mpich_) {
    // It passes on every variable, and binds no rank.
    add({"-ppn", each, "-np", all});
    if (!hosts.empty()) add({"-hosts", join(hosts, ",")});
    return words;
  }
  add({"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--map-by", "ppr:" + each + ":node",
       "-np", all});
  if (!hosts.empty()) add({"--host", join(hosts, ":" + each + ",") + ":" + each});
  for (const std::string& name : forwarded_variables(environment)) add({"-x", name});
  return words;
}

}  // namespace shakedown
