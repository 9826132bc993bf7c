#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

int gravity(ExitCode status) { return status == ExitCode::fail ? 0 : status == ExitCode::incomplete ? 1 : 2; }

std::string of_whole(const Tally& tally, std::string_view noun) {
  return fmt::format("{} of {}", tally.done, counted(tally.wanted, noun));
}

}  // namespace

std::string describe_coverage(const Coverage& coverage) {
  Strings parts{coverage.hosts.wanted == 0 ? "the inputs name no host" : of_whole(coverage.hosts, "host")};
  for (const auto& [tally, noun] : {std::pair{&coverage.pairs, "pair"},
                                    {&coverage.rails, "rail"},
                                    {&coverage.directions, "direction"},
                                    {&coverage.items, "node item"}}) {
    if (*tally) parts.push_back(of_whole(**tally, noun));
  }
  return join(parts);
}

std::string tally_hosts(const Report& report) {
  Strings counts;
  for (const ExitCode status : {ExitCode::pass, ExitCode::fail, ExitCode::incomplete}) {
    Strings hosts;
    for (const HostVerdict& host : report.hosts) {
      if (host.status == status) hosts.push_back(host.name);
    }
    if (hosts.empty()) continue;
    counts.push_back(fmt::format("{} {}{}", hosts.size(), name_of(status),
                                 status == ExitCode::fail ? " (" + short_host_list(hosts) + ")" : ""));
  }
  return join(counts);
}

Section host_verdicts(const Report& report) {
  constexpr std::size_t max_details = 3;
  std::map<std::tuple<int, Action, Strings>, std::vector<const HostVerdict*>> alike;
  for (const HostVerdict& host : report.hosts)
    alike[{gravity(host.status), host.action, host.reasons}].push_back(&host);
  std::vector<const std::vector<const HostVerdict*>*> sets;
  for (const auto& [key, hosts] : alike) sets.push_back(&hosts);
  std::sort(sets.begin(), sets.end(), [](const auto* a, const auto* b) {
    return std::pair(gravity(a->front()->status), a->front()) <
           std::pair(gravity(b->front()->status), b->front());
  });
  Section section{.title = "Hosts"};
  for (const std::vector<const HostVerdict*>* hosts : sets) {
    Strings names;
    for (const HostVerdict* host : *hosts) names.push_back(host->name);
    const HostVerdict& first = *hosts->front();
    Bullet& bullet = section.bullets.emplace_back(Bullet{
        fmt::format("{}, {}: {}", name_of(first.status), name_of(first.action), short_host_list(names)),
        first.reasons});
    if (bullet.details.size() > max_details) {
      bullet.details.resize(max_details);
      bullet.details.emplace_back("And more; --format json has the rest.");
    }
  }
  cap_bullets(section);
  return section;
}

Section host_table(const Report& report) {
  constexpr std::size_t listed_whole = 16;
  std::map<std::string, const NodeVerdict*> nodes;
  for (const NodeVerdict& node : report.nodes) nodes[node.host] = &node;
  Section section{.title = "Status by node"};
  section.table.columns = {{"Host"}, {"Status"}, {"Action"}};
  for (const std::string& item : node_items()) section.table.columns.push_back({item});
  section.table.columns.insert(section.table.columns.end(), {{"rails"}, {"collectives"}});
  std::map<std::pair<int, Strings>, Strings> alike;
  for (const HostVerdict& host : report.hosts) {
    Strings row{host.name, name_of(host.status), name_of(host.action)};
    for (std::size_t item = 0; item < node_items().size(); ++item) {
      row.push_back(nodes.contains(host.name) ? name_of(nodes[host.name]->items[item].status) : "");
    }
    for (const char* part : {"RDMA", "collectives"}) {
      const auto found = host.parts.find(part);
      row.push_back(found == host.parts.end()       ? ""
                    : found->second == Status::skip ? "INCOMPLETE"
                                                    : name_of(found->second));
    }
    if (report.hosts.size() <= listed_whole) {
      section.table.rows.push_back(row);
    } else {
      row[0].clear();
      alike[{gravity(host.status), row}].push_back(host.name);
    }
  }
  for (const auto& [key, hosts] : alike)
    section.table.rows.emplace_back(key.second)[0] = short_host_list(hosts);
  section.table.drop_empty_columns();
  cap_rows(section);
  return section;
}

}  // namespace shakedown
