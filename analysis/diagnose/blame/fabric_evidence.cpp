#include "analysis/model/fabric_evidence.h"

#include <algorithm>

namespace shakedown {

void FabricEvidence::add(FabricFault fault, const std::vector<const Group*>& groups) {
  const auto [entry, added] = places_.try_emplace(
      {fault.name, fault.hosts.empty() ? "" : *fault.hosts.begin(), fault.rail}, faults_.size());
  for (const Group* group : groups) by_group_.emplace(group, entry->second);
  if (!added) {
    FabricFault& known = faults_[entry->second];
    known.left = std::min(known.left, fault.left);
    known.on_the_way_out = known.on_the_way_out && fault.on_the_way_out;
    return;
  }
  for (const std::string& host : fault.hosts) by_host_[host].push_back(faults_.size());
  faults_.push_back(std::move(fault));
}

const FabricFault* FabricEvidence::fault_behind(const Measurement& measurement, const Group& group) const {
  if (faults_.empty() || group.hosts.size() < 2 || group.hosts->front() == group.hosts->back() ||
      !group.culprits.empty() || group.trouble == FailureKind::wrong_data ||
      measurement.test.is(Scope::node) || measurement.test.less_is_better())
    return nullptr;
  std::set<std::size_t> met;
  for (const std::string& host : group.hosts) {
    if (const auto found = by_host_.find(host); found != by_host_.end())
      met.insert(found->second.begin(), found->second.end());
  }
  for (auto [entry, end] = by_group_.equal_range(&group); entry != end; ++entry) met.insert(entry->second);

  const FabricFault* worst = nullptr;
  for (const std::size_t place : met) {
    const FabricFault& fault = faults_[place];
    const auto is_behind = [&](const std::string& host) { return fault.hosts.contains(host); };
    if (fault.on_the_way_out && std::ranges::all_of(group.hosts, is_behind)) continue;
    if (measurement.test.is(Scope::rdma) && (fault.rail.empty() || fault.rail != measurement.device))
      continue;
    // Slowness does not explain a crash.
    if (group.health != Health::sound && fault.left > 0) continue;
    if (worst == nullptr || fault.left < worst->left) worst = &fault;
  }
  return worst;
}

}  // namespace shakedown
