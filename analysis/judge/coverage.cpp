#include "analysis/judge/coverage.h"

#include <fmt/format.h>

#include <set>

namespace shakedown {

void require_every_host(Report& report) {
  std::set<std::string> all;
  for (const Run& run : report.inputs->runs) {
    if (!run.cluster || run.program == "train_scaling") continue;
    for (const Host& host : run.cluster->hosts) all.insert(host.name);
  }
  if (all.size() < 2) return;
  std::map<std::string, std::set<std::string>> untested{{"nodes", all}, {"RDMA", all}, {"collectives", all}};
  for (const Result& result : report.results) {
    const std::string part = result.part();
    for (const Group& group : result.measurement->groups) {
      if (part != "nodes" && group.hosts.size() < 2) continue;
      for (const std::string& host : group.hosts) untested[part].erase(host);
    }
  }
  for (const auto& [part, hosts] : untested) {
    if (!hosts.empty()) {
      report.missing.push_back(
          fmt::format("no result for {} covers {}", part, join_some({hosts.begin(), hosts.end()})));
    }
  }
}

}  // namespace shakedown
