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

void note_what_is_lacking(Report& report) {
  const Inputs& inputs = *report.inputs;
  const Wiring& wiring = inputs.wiring;
  if (wiring.partial) {
    report.add_gap(
        nullptr,
        tr("the topology is cut off, or lacks some of the switches that it names. Capture it again"));
  }
  if (!wiring.conflicts.empty()) {
    report.add_gap(nullptr, tr("the topologies differ on what is plugged into {}. Give only the latest",
                               join_some(wiring.conflicts, 3)));
  }
  if (wiring.best().racks.empty()) return;
  Strings unplaced;
  Strings unmeasured;
  for (const std::string& host : inputs.measured)
    if (wiring.best().rack_of(host) == nowhere) unplaced.push_back(host);
  for (const auto& [host, place] : wiring.best().hosts) {
    if (!inputs.measured.empty() && place.rack != nowhere && !inputs.measured.contains(host))
      unmeasured.push_back(host);
  }
  if (!unplaced.empty())
    report.cautions.push_back(tr("The topology has no leaf for {}", short_host_list(unplaced)));
  if (!unmeasured.empty()) {
    report.cautions.push_back(
        tr("The verdict is not about {}, which only the topology names", short_host_list(unmeasured)));
  }
}

void compare_with_the_design(Report& report) {
  const double stated = report.profile ? report.profile->hardware.oversubscription : 0;
  const double cabled = report.inputs->wiring.cabled_ratio();
  if (stated == 0 || !(cabled > 1.05 * stated)) return;
  report.add_finding(
      {.kind = FindingKind::oversubscribed,
       .subject = tr("the uplinks"),
       .message = tr("the leaves are cabled {:.3g}:1, and the profile's design is {:.3g}:1", cabled, stated),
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
          .task = CablingTask{topology.at(near.at_switch).name, near.port, topology.describe(far), task}};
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

void audit_cabling(Report& report) {
  const Inputs& inputs = *report.inputs;
  if (inputs.wiring.tools.empty()) return;
  note_what_is_lacking(report);
  compare_with_the_design(report);
  Flaws flaws;
  find_degraded_links(inputs.wiring, flaws);
  find_wrong_trunks(inputs.wiring, flaws);
  find_wrong_host_cables(inputs.wiring, inputs.measured, flaws);
  find_slurm_errors(inputs.wiring, flaws);
  for (const Flaw& flaw : flaws) {
    Finding finding{.kind = flaw.kind,
                    .subject = flaw.subject,
                    .message = flaw.message,
                    .action = flaw.action,
                    .blocks_pass = hosts_held_up(flaw, inputs),
                    .task = flaw.task};
    if (flaw.at_switch != nowhere) {
      finding.marks = {{inputs.wiring.cabled.at(flaw.at_switch).name, flaw.hosts.empty(),
                        flaw.hosts.empty() ? "" : flaw.hosts[0]}};
    }
    if (finding.blocks_pass && !finding.blocks_pass->empty()) finding.sides = {*finding.blocks_pass};
    report.add_finding(finding);
  }
}

}  // namespace shakedown
