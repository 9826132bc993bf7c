#include "analysis/diagnose/blame/fabric_evidence.h"

namespace shakedown {

void FabricEvidence::add(SlowPath path, const std::vector<const Group*>& groups) {
  const Strings& hosts = path.where.hosts;
  const auto [entry, added] =
      places_.try_emplace({path.where.id, hosts.empty() ? "" : hosts[0], path.rail}, paths_.size());
  for (const Group* group : groups) by_group_.emplace(group, entry->second);
  if (!added) {
    SlowPath& known = paths_[entry->second];
    known.left = std::min(known.left, path.left);
    known.on_the_way_out = known.on_the_way_out && path.on_the_way_out;
    return;
  }
  for (const std::string& host : hosts) by_host_[host].push_back(paths_.size());
  paths_.push_back(std::move(path));
}

std::vector<const SlowPath*> FabricEvidence::paths_of(const GroupRef& ref) const {
  const Measurement& measurement = ref.measurement();
  const Group& group = ref.group();
  if (paths_.empty() || ref.verdict().one_domain || group.hosts.size() < 2 ||
      group.hosts->front() == group.hosts->back() || !group.culprits.empty() ||
      group.trouble == FailureKind::wrong_data || measurement.test.is(Scope::node) ||
      measurement.test.less_is_better())
    return {};
  std::set<std::size_t> met;
  for (const std::string& host : group.hosts) {
    if (const auto found = by_host_.find(host); found != by_host_.end())
      met.insert(found->second.begin(), found->second.end());
  }
  for (auto [entry, end] = by_group_.equal_range(&group); entry != end; ++entry) met.insert(entry->second);

  std::vector<const SlowPath*> used;
  for (const std::size_t place : met) {
    const SlowPath& path = paths_[place];
    const auto is_behind = [&](const std::string& host) { return path.where.has_host(host); };
    if (path.on_the_way_out && std::ranges::all_of(group.hosts, is_behind)) continue;
    if (measurement.test.is(Scope::rdma) && (path.rail.empty() || path.rail != measurement.device)) continue;
    // Slowness does not explain a crash.
    if (group.health == Health::sound || !(path.left > 0)) used.push_back(&path);
  }
  std::ranges::stable_sort(used, {}, &SlowPath::left);
  return used;
}

double FabricEvidence::share_left(const GroupRef& ref) const {
  const std::vector<const SlowPath*> used = paths_of(ref);
  return !used.empty() && used[0]->left > 0 ? used[0]->left : 1;
}

}  // namespace shakedown
