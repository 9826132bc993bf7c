#include "analysis/diagnose/cabling/audit.h"

#include <algorithm>
#include <cmath>

#include "analysis/diagnose/diagnose.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// With no host measured, the empty list holds up the cluster's verdict. Otherwise a flaw that touches no
/// measured host holds up nothing.
std::optional<Strings> hosts_held_up(const Flaw& flaw, const Inputs& inputs) {
  const Topology& topology = inputs.wiring.cabled;
  if (!flaw.harmful) return std::nullopt;
  if (inputs.measured.empty() || (flaw.hosts.empty() && flaw.at_switch == nowhere)) return Strings{};
  Strings hosts = flaw.hosts;
  const auto add_hosts_of = [&](const Switch& leaf) {
    for (const std::size_t cable : leaf.cables) hosts.push_back(topology.cables[cable].lower.host);
  };
  if (hosts.empty() && topology.at(flaw.at_switch).level == 0) {
    add_hosts_of(topology.at(flaw.at_switch));
  } else if (hosts.empty()) {
    for (const Switch& one : topology.switches)
      if (one.network == topology.at(flaw.at_switch).network) add_hosts_of(one);
  }
  std::erase_if(hosts, [&](const std::string& host) { return !inputs.measured.contains(host); });
  if (!hosts.empty()) return hosts;
  // If no name matches, it cannot be ruled out that the flaw is theirs.
  const auto is_cabled = [&](const std::string& host) { return topology.hosts.contains(host); };
  return std::ranges::any_of(inputs.measured, is_cabled) ? std::nullopt : std::optional(Strings{});
}

void compare_with_the_design(const Judgement& judgement, Findings& found) {
  const double stated = judgement.profile ? judgement.profile->hardware.oversubscription : 0;
  const double cabled = judgement.inputs->wiring.cabled_ratio();
  if (stated == 0 || !(cabled > 1.05 * stated)) return;
  found.add(
      {.kind = FindingKind::oversubscribed,
       .subject = tr("the uplinks"),
       .message = tr("the leaves are cabled {:.3g}:1, and the profile's design is {:.3g}:1", cabled, stated),
       .where = Location::named(Location::Kind::spine, tr("the spine")),
       .action = Action::repair,
       .blocks_pass = Strings{}});
}

}  // namespace

Flaw flaw_in(const Topology& topology, const Cable& cable, FindingKind kind, const Message& message,
             const Message& task) {
  const CableEnd& near = cable.of_a_host() ? cable.upper : cable.lower;
  const CableEnd& far = cable.of_a_host() ? cable.lower : cable.upper;
  return {.kind = kind,
          .subject = topology.describe(cable),
          .message = message,
          .hosts = cable.lower.host.empty() ? Strings{} : Strings{cable.lower.host},
          .at_switch = near.at_switch,
          .task = CablingTask{topology.at(near.at_switch).name, near.port, topology.describe(far), task},
          .adapter = cable.lower.adapter};
}

Strings vacant_ports(const Topology& topology, int at_switch) {
  std::set<std::uint64_t> used;
  for (const std::size_t index : topology.at(at_switch).cables) {
    for (const CableEnd* end : {&topology.cables[index].lower, &topology.cables[index].upper})
      if (end->at_switch == at_switch) used.insert(to_unsigned(end->port).value_or(0));
  }
  Strings vacant;
  constexpr std::uint64_t most_ports = 255;
  const auto count = static_cast<std::uint64_t>(topology.at(at_switch).port_count);
  const std::uint64_t last = std::min(count > 0 || used.empty() ? count : *used.rbegin(), most_ports);
  for (std::uint64_t port = 1; port <= last; ++port)
    if (!used.contains(port)) vacant.push_back(std::to_string(port));
  return vacant;
}

void audit_cabling(const Judgement& judgement, Findings& found) {
  const Inputs& inputs = *judgement.inputs;
  if (inputs.wiring.tools.empty()) return;
  compare_with_the_design(judgement, found);
  Flaws flaws;
  find_degraded_links(inputs.wiring, flaws);
  find_wrong_trunks(inputs.wiring, flaws);
  find_wrong_host_cables(inputs.wiring, inputs.measured, flaws);
  find_slurm_errors(inputs.wiring, flaws);
  for (const Flaw& flaw : flaws) {
    Finding finding{.kind = flaw.kind,
                    .subject = flaw.subject,
                    .message = flaw.message,
                    .where = Location::named(Location::Kind::cable, flaw.subject),
                    .action = flaw.action,
                    .blocks_pass = hosts_held_up(flaw, inputs),
                    .task = flaw.task};
    if (flaw.at_switch != nowhere) {
      finding.marks = {{inputs.wiring.cabled.at(flaw.at_switch).name, flaw.hosts.empty(),
                        flaw.hosts.empty() ? "" : flaw.hosts[0]}};
    }
    if (flaw.hosts.size() == 1 && inputs.measured.contains(flaw.hosts[0])) {
      finding.where = Location::of_port(flaw.hosts[0], flaw.adapter);
    } else if (finding.blocks_pass) {
      finding.where.add_hosts(*finding.blocks_pass);
    }
    found.add(finding);
  }
}

}  // namespace shakedown
