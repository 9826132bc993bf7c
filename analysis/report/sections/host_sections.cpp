#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

int gravity(Verdict status) { return status == Verdict::fail ? 0 : status == Verdict::incomplete ? 1 : 2; }

}  // namespace

Message describe_coverage(const Coverage& coverage) {
  const auto& [hosts, pairs, rails, directions, items] = coverage;
  Messages parts{hosts.wanted == 0 ? tr("the inputs name no host")
                                   : tr_n(hosts.wanted, "{1} of {0} host", "{1} of {0} hosts", hosts.done)};
  if (pairs) parts.push_back(tr_n(pairs->wanted, "{1} of {0} pair", "{1} of {0} pairs", pairs->done));
  if (rails) parts.push_back(tr_n(rails->wanted, "{1} of {0} rail", "{1} of {0} rails", rails->done));
  if (directions) parts.push_back(tr("{} of {} directions", directions->done, directions->wanted));
  if (items)
    parts.push_back(tr_n(items->wanted, "{1} of {0} node item", "{1} of {0} node items", items->done));
  return join(parts);
}

Message tally_hosts(const Report& report) {
  Messages counts;
  for (const Verdict status : {Verdict::pass, Verdict::fail, Verdict::incomplete}) {
    Strings hosts;
    for (const HostVerdict& host : report.hosts)
      if (host.status == status) hosts.push_back(host.name);
    if (hosts.empty()) continue;
    counts.push_back(fmt::format("{} {}", hosts.size(), name_of(status)) +
                     (status == Verdict::fail ? tr(" ({})", short_host_list(hosts)) : ""));
  }
  return join(counts);
}

Section host_verdicts(const Report& report) {
  constexpr std::size_t max_details = 3;
  // The gravest first, and then in the order of their first hosts.
  std::map<std::tuple<Verdict, Action, Messages>, const HostVerdict*> firsts;
  std::map<std::pair<int, const HostVerdict*>, Strings> alike;
  for (const HostVerdict& host : report.hosts) {
    const HostVerdict* first =
        firsts.try_emplace({host.status, host.action, host.reasons}, &host).first->second;
    alike[{gravity(host.status), first}].push_back(host.name);
  }

  Section section{.title = tr("Hosts")};
  for (const auto& [key, names] : alike) {
    const HostVerdict& first = *key.second;
    Bullet& bullet = section.bullets.emplace_back(
        Bullet{tr("{}, {}: {}", name_of(first.status), word_for(first.action), short_host_list(names)),
               first.reasons});
    if (bullet.details.size() > max_details) {
      bullet.details.resize(max_details);
      bullet.details.emplace_back(tr("And more; --format json has the rest."));
    }
  }
  cap_bullets(section);
  return section;
}

Section host_table(const Report& report) {
  constexpr std::size_t listed_whole = 16;
  std::map<std::string, const NodeVerdict*> nodes;
  for (const NodeVerdict& node : report.nodes) nodes[node.host] = &node;
  Section section{.title = tr("Status by node")};
  section.table.columns = {{tr("Host")}, {tr("Status")}, {tr("Action")}};
  for (const Message& item : stored(report.items)) section.table.columns.push_back({item});
  section.table.columns.insert(section.table.columns.end(),
                               {{tr("node figures")}, {tr("rails")}, {tr("collectives")}});
  std::map<std::pair<int, Messages>, Strings> alike;
  for (const HostVerdict& host : report.hosts) {
    Messages row{host.name, name_of(host.status), word_for(host.action)};
    for (std::size_t item = 0; item < report.items.size(); ++item) {
      row.emplace_back(nodes.contains(host.name) ? name_of(nodes[host.name]->items[item].status) : "");
    }
    for (const Area area : {Area::node_figures, Area::rdma, Area::collectives}) {
      const auto found = host.areas.find(area);
      row.emplace_back(found == host.areas.end()       ? ""
                       : found->second == Status::skip ? name_of(Verdict::incomplete)
                                                       : name_of(found->second));
    }
    if (report.hosts.size() <= listed_whole) {
      section.table.rows.push_back(row);
    } else {
      row[0] = "";
      alike[{gravity(host.status), row}].push_back(host.name);
    }
  }
  for (const auto& [key, hosts] : alike)
    section.table.rows.emplace_back(key.second)[0] = short_host_list(hosts);
  return section;
}

}  // namespace shakedown
