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
      bullet.details.emplace_back(tr("And more; --show {} has the rest.", names[0]));
    }
  }
  cap_bullets(section);
  return section;
}

std::string rack_of(const Report& report, const std::string& host) {
  const auto found = report.inputs->racks.find(host);
  return found == report.inputs->racks.end() ? "" : found->second;
}

std::string leaves_of(const Report& report, const std::string& host) {
  const Topology& topology = report.inputs->wiring.best();
  const int rack = topology.rack_of(host);
  return rack == nowhere ? "" : host_list(topology.names_of(topology.rack(rack).leaves));
}

std::vector<std::vector<std::size_t>> faults_by_host(const Report& report) {
  std::vector<std::vector<std::size_t>> places(report.host_index.count());
  for (std::size_t place = 0; place < report.faults.size(); ++place) {
    for (const std::string& host : report.faults[place].hosts)
      places[report.host_index.id_of(host)].push_back(place);
  }
  return places;
}

}  // namespace shakedown
