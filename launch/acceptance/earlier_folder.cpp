#include "analysis/import/run_folder/folder.h"
#include "analysis/import/run_folder/notes.h"
#include "launch/acceptance/run_folder.h"
#include "lib/core/host_list.h"
#include "lib/core/units.h"

namespace shakedown {

AcceptRecord record_of_earlier_release() {
  std::map<std::string, std::string> settings;
  for (const std::string& line : split(content_of("configs/accept.txt"), "\n"))
    settings[line.substr(0, line.find(':'))] = line.substr(std::min(line.size(), line.find(':') + 2));
  const std::string soak = content_of("configs/soak.txt");
  AcceptRecord record{.options = {.preset = settings["preset"],
                                  .profile = settings["profile"],
                                  .gpus = parse_integer(settings["GPUs"], 0),
                                  .node_flags = settings["node flags"],
                                  .rdma_flags = settings["rdma flags"],
                                  .nccl_flags = settings["nccl flags"],
                                  .storage_flags = content_of("configs/storage-flags.txt"),
                                  .directory = content_of("configs/storage.txt"),
                                  .soak_s = soak.empty() ? 0 : parse_duration(soak)},
                      .attempts = {{}},
                      .repeated = true};
  for (const std::string& host : expand_hosts(settings["hosts"])) record.hosts.push_back({host, host});
  while (fs::exists(results_of_attempt("results", record.attempts.size()))) record.attempts.emplace_back();
  for (const char* note : {"results/dead-hosts.txt", "results/cluster.txt"}) {
    for (const Run& said : read_accept_notes(content_of(note), note)) {
      std::ranges::copy(said.absences, std::back_inserter(record.attempts[0].absences));
      record.cluster += said.choices->cluster;
    }
  }
  Inputs asked;
  check_folder(".", asked);
  for (const Run& stage : asked.runs) record.attempts[0].stages.push_back({stage.own_name});
  return record;
}

}  // namespace shakedown
