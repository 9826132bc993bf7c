#include "analysis/model/judgement.h"

namespace shakedown {

Strings hosts_named_by(const Run& run) {
  std::set<std::string> hosts(run.hosts.begin(), run.hosts.end());
  const auto add_errors = [&](const std::vector<ErrorSighting>& errors) {
    for (const ErrorSighting& seen : errors) hosts.insert(seen.host);
  };
  add_errors(run.errors);
  for (const auto& [rank, place] : run.progress->places) hosts.insert(place.host);

  for (const Measurement& measurement : run.measurements) {
    for (const Group& group : measurement.groups) {
      if (!run.cluster) hosts.insert(group.hosts.begin(), group.hosts.end());
      add_errors(group.errors);
    }
  }
  hosts.erase("");
  if (run.cluster)
    for (const Host& host : run.cluster->hosts) hosts.insert(host.name);
  return {hosts.begin(), hosts.end()};
}

HostIndex::HostIndex(const Inputs& inputs, const Strings& without) {
  for (const Run& run : inputs.runs) {
    for (const std::string& host : hosts_named_by(run)) {
      if (ids_.emplace(host, 0).second) names_.push_back(host);
    }
  }
  std::ranges::sort(names_, natural_less);
  for (HostId host = 0; host < names_.size(); ++host) ids_[names_[host]] = host;
  for (const std::string& host : without) {
    if (!ids_.contains(host)) throw Error("--without names '{}', which is in no input", host);
    left_out_.insert(id_of(host));
  }
  if (!without.empty() && kept_count() == 0) throw Error("--without leaves no host to judge");
}

std::vector<HostId> HostIndex::ids_of(const Strings& hosts) const {
  if (hosts.empty()) return {nameless()};
  std::vector<HostId> ids;
  for (const std::string& host : hosts) ids.push_back(id_of(host));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::map<std::string, const Host*, decltype(&natural_less)> latest_inventory(const std::vector<Run>& runs) {
  std::vector<const Run*> inventoried;
  for (const Run& run : runs)
    if (run.cluster) inventoried.push_back(&run);
  std::ranges::stable_sort(inventoried, std::greater(), [](const Run* run) {
    return std::pair(run->attempt, std::fmax(run->started_unix_time, 0));
  });
  std::map<std::string, const Host*, decltype(&natural_less)> latest(natural_less);
  for (const Run* run : inventoried)
    for (const Host& host : run->cluster->hosts) latest.try_emplace(host.name, &host);
  return latest;
}

std::vector<End> ends_of(const GroupRef& ref, const HostIndex& hosts) {
  const Measurement& measurement = ref.measurement();
  const Group& group = ref.group();
  std::vector<End> ends;
  if (!measurement.test.is(Scope::rdma)) {
    if (group.hosts.size() == 1) return {{hosts.id_of(group.hosts[0])}};
    for (const HostId host : hosts.ids_of(group.hosts)) ends.push_back({host});
    return ends;
  }
  for (std::size_t side = 0; side < std::max<std::size_t>(group.hosts.size(), 1); ++side) {
    const End end{
        group.hosts.empty() ? hosts.nameless() : hosts.id_of(group.hosts[side]),
        lower(port_named(side < group.endpoints.size() ? group.endpoints[side] : measurement.device))};
    if (ends.empty() || ends[0] != end) ends.push_back(end);
  }
  return ends;
}

}  // namespace shakedown
