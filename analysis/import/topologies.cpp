#include "analysis/import/topologies.h"

#include "analysis/import/unread.h"

namespace shakedown {

std::optional<std::string> take_topologies(const std::string& text, const std::string& source,
                                           std::vector<Run>& runs) {
  if (!may_hold_topology(text) || is_documentation(text, source)) return std::nullopt;
  std::string rest = text;
  TopologyDump dump = take_topology(rest);
  if (dump.empty()) return std::nullopt;
  Run& run = runs.emplace_back(
      Run{.source = source, .file = source, .tool = Tool::topology, .command = join(dump.tools)});
  run.topology = std::move(dump);
  return rest;
}

void build_wiring(Inputs& inputs) {
  TopologyDump all;
  std::vector<const Host*> inventory;
  for (Run& run : inputs.runs) {
    all.add(*std::exchange(run.topology, {}));
    inputs.measured.insert(run.hosts.begin(), run.hosts.end());
    if (run.cluster) {
      for (const Host& host : run.cluster->hosts) inputs.measured.insert(inventory.emplace_back(&host)->name);
      continue;
    }
    for (const Measurement& measurement : run.measurements) {
      for (const Group& group : measurement.groups)
        inputs.measured.insert(group.hosts.begin(), group.hosts.end());
    }
  }
  inputs.measured.erase("");
  if (!all.empty())
    inputs.wiring = wiring_of(all, {inputs.measured.begin(), inputs.measured.end()}, inventory);
}

}  // namespace shakedown
