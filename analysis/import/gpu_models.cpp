#include "analysis/import/host_names.h"
#include "analysis/model/host_index.h"
#include "lib/cluster/catalogue.h"

namespace shakedown {

void separate_gpu_models(Inputs& inputs) {
  std::map<std::string, Gpu> gpus;
  const auto note = [&](const std::string& host, const Gpu& gpu) {
    gpus[host] = {.name = without_vendor(gpu.name), .pci_id = gpu.pci_id};
  };
  // A log names one GPU for all its hosts, so one of fewer hosts knows better, and an inventory knows best.
  std::multimap<std::size_t, const Run*, std::greater<>> logs;
  for (const Run& run : inputs.runs) {
    if (!run.cluster && run.tool != Tool::readings && !run.gpu_name.empty() && !run.measurements.empty())
      logs.emplace(run.measurements[0].groups[0].hosts.size(), &run);
  }
  for (const auto& [count, run] : logs)
    for (const std::string& host : run->measurements[0].groups[0].hosts) note(host, {.name = run->gpu_name});
  for (const auto& [name, host] : latest_inventory(inputs.runs))
    if (!host->gpus.empty()) note(name, host->gpus[0]);

  inputs.gpu_models.clear();
  if (std::ranges::all_of(gpus,
                          [&](const auto& one) { return one.second.name == gpus.begin()->second.name; }))
    return;
  inputs.gpu_models = std::move(gpus);
  for (Run& run : inputs.runs) {
    for (Measurement& whole : std::exchange(run.measurements, {})) {
      std::map<std::set<std::string>, std::vector<Group>> by_models;
      for (Group& group : std::exchange(whole.groups, {}))
        by_models[inputs.models_of(group.hosts)].push_back(std::move(group));
      for (auto& [models, groups] : by_models)
        run.measurements.emplace_back(whole).groups = std::move(groups);
    }
  }
}

}  // namespace shakedown
