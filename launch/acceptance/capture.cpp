#include <fcntl.h>

#include <filesystem>

#include "launch/acceptance/pass.h"
#include "lib/cluster/switches/dump.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// For the first rank. Each rail may be a subnet of its own, so it asks from every adapter that it has not
/// yet seen. Only its summary shows that ibqueryerrors finished: it exits with 0 after some failures, and
/// with 1 when it finds errors.
constexpr const char* ask_the_fabric = R"sh(
  [ "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${SLURM_PROCID:-0}}}" = 0 ] || exit 0
  PATH=$PATH:/usr/sbin seen=
  for adapter in $(ibstat -l); do
    ibstat "$adapter" | grep -q 'Link layer: I' && ibstat "$adapter" | grep -q 'State: Active' || continue
    guid=$(ibstat -p "$adapter" | sed -n '1s/^0x0*//p')
    case $seen in *"($guid)"*) continue ;; esac
    found=$(ibnetdiscover -C "$adapter") || continue
    seen=$seen$found
    printf '%s\n' "$found"
    counters=$(ibqueryerrors -C "$adapter")
    printf '%s\n' "$counters"
    case $counters in *'## Summary:'*) ;; *) echo "ibqueryerrors: failed on $adapter" ;; esac
  done
  exit 0)sh";

/// What the command prints, if it ends well and that is a whole topology.
std::optional<std::string> capture(Invocation command, const Request& request, const File& log) try {
  const std::string scratch = "logs/topology.partial";
  command.words.insert(command.words.begin(),
                       {"timeout", "-k", "5", std::to_string(request.patience_s.value_or(300))});
  const int status = run_child(command, File(scratch, O_WRONLY | O_CREAT | O_TRUNC).descriptor(),
                               log.descriptor(), [] { return !interrupted(); });
  std::string text = content_of(scratch);
  std::filesystem::remove(scratch);
  const TopologyDump dump = dump_of({text});
  return status != 0 || dump.empty() || dump.cut_off ? std::nullopt : std::optional(std::move(text));
} catch (const Error& error) {
  print_problem("accept", fmt::format("the topology cannot be read: {}", error.what()));
  return std::nullopt;
}

Strings capture_topologies(const Session& session, const Strings& hosts) {
  const Request& request = session.request;
  const File log("logs/topology.txt", O_WRONLY | O_CREAT | O_APPEND);
  Strings texts;
  print_line("== topology");
  if (const Strings program{"sh", "-c", ask_the_fabric};
      session.launcher.send_files(hosts, program).empty()) {
    if (const auto text = capture(session.start(hosts, 1, program), request, log)) texts.push_back(*text);
  }
  if (!variable("SLURM_JOB_ID").empty()) {
    if (const auto text = capture({{"scontrol", "show", "topology"}}, request, log)) texts.push_back(*text);
  }
  print_line(texts.empty() ? "Neither ibnetdiscover nor Slurm shows the switches, so none can be named. "
                             "--topology takes a file"
                           : "The switches are known from " + join(dump_of(texts).tools));
  return texts;
}

std::string topology_path(std::size_t index) { return fmt::format("results/topology.{}.txt", index + 1); }

}  // namespace

std::string capture_topology(const Session& session, const Strings& hosts) {
  const Request& request = session.request;
  if (!fs::exists("results/rdma_matrix.h5") && !fs::exists("results/nccl_matrix.h5") && !interrupted()) {
    const bool asks = request.captures_topology && !request.continues && hosts.size() > 1;
    const Strings texts =
        asks && !fs::exists(topology_path(0)) ? capture_topologies(session, hosts) : request.topologies;
    for (std::size_t index = 0; index < texts.size(); ++index) write_file(topology_path(index), texts[index]);
  }
  std::string flags;
  for (std::size_t index = 0; fs::exists(topology_path(index)) || index < request.topologies.size();
       ++index) {
    if (index < request.topologies.size() && content_of(topology_path(index)) != request.topologies[index]) {
      print_problem("accept",
                    "this folder's plans were made with another topology, so --topology is not used");
    }
    if (fs::exists(topology_path(index))) flags += " --topology " + topology_path(index);
  }
  return flags;
}

}  // namespace shakedown
