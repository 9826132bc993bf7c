#include <algorithm>

#include "analysis/diagnose/cabling/audit.h"
#include "lib/cluster/switches/naming.h"

namespace shakedown {
namespace {

/// The counters that tell of the cable at this port, and the count from which each is more than what plugging
/// it in leaves. The others count congestion, or another cable's errors.
const std::map<std::string, std::uint64_t>& cable_counters() {
  static const std::map<std::string, std::uint64_t> counters{
      {"SymbolErrorCounter", 10}, {"PortRcvErrors", 10},           {"LinkErrorRecoveryCounter", 3},
      {"LinkDownedCounter", 3},   {"LocalLinkIntegrityErrors", 1}, {"ExcessiveBufferOverrunErrors", 1}};
  return counters;
}

/// Host cables of one rail are alike, and so are the cables from one level.
auto class_of(const Topology& topology, const Cable& cable) {
  const Switch& near = topology.at(cable.of_a_host() ? cable.upper.at_switch : cable.lower.at_switch);
  return std::tuple(near.network, cable.of_a_host() ? -1 : near.level, cable.of_a_host() ? near.rail : "");
}

void find_slow_links(const Topology& topology, Flaws& flaws) {
  std::map<decltype(class_of(topology, {})), std::vector<LinkRate>> classes;
  for (const Cable& cable : topology.cables)
    if (cable.rate.gbit_s() > 0) classes[class_of(topology, cable)].push_back(cable.rate);
  for (auto& [kind, rates] : classes) std::ranges::sort(rates, std::greater(), &LinkRate::gbit_s);

  for (const Cable& cable : topology.cables) {
    if (!cable.active) {
      flaws.push_back(flaw_in(topology, cable, FindingKind::degraded_link,
                              tr("it is up, but the subnet manager has not made it active"),
                              tr("Check the subnet manager's log for this port")));
      flaws.back().action = Action::configure;
    }
    if (cable.rate.gbit_s() == 0) continue;
    // What a quarter of its like reach is the design, even if most fall short of it.
    const std::vector<LinkRate>& rates = classes.at(class_of(topology, cable));
    const LinkRate& usual = rates[(rates.size() - 1) / 4];
    if (cable.rate.gbit_s() >= usual.gbit_s()) continue;
    flaws.push_back(
        flaw_in(topology, cable, FindingKind::degraded_link,
                tr("it runs at {} ({:g}G), and its peers at {} ({:g}G)", cable.rate.text(),
                   cable.rate.gbit_s(), usual.text(), usual.gbit_s()),
                tr("Clean and reseat both ends. If it stays below {}, replace the cable", usual.text())));
  }
}

class ErrorReader {
 public:
  explicit ErrorReader(const Wiring& wiring) {
    // Each reboot takes a host's links down once, so only what is above the usual count tells.
    std::vector<std::uint64_t> downs;
    for (const Cable& cable : wiring.cabled.cables) {
      const auto found = cable.upper.errors.find(downed);
      if (cable.of_a_host()) downs.push_back(found == cable.upper.errors.end() ? 0 : found->second);
    }
    std::ranges::sort(downs);
    if (downs.size() >= 4) usual_downs_ = downs[downs.size() / 4];
  }

  /// Adds "SymbolErrorCounter 500 at spine2 port 3" to `said`, and returns whether that is grave.
  bool read(const ErrorCounts& counts, const Message& where, bool of_a_host, Messages& said) const {
    bool grave = false;
    for (const auto& [name, count] : counts) {
      const auto least = cable_counters().find(name);
      const std::uint64_t excused = of_a_host && name == downed ? std::min(usual_downs_, most_reboots) : 0;
      if (least == cable_counters().end() || count <= excused) continue;
      said.push_back(tr("{} {} at {}", name, count, where));
      grave = grave || count - excused >= least->second;
    }
    return grave;
  }

 private:
  static constexpr const char* downed = "LinkDownedCounter";
  /// More than a delivery's set-up takes. Links that all went down more often than that have all been
  /// flapping.
  static constexpr std::uint64_t most_reboots = 30;
  std::uint64_t usual_downs_ = 0;
};

void find_erring_links(const Wiring& wiring, Flaws& flaws) {
  const Topology& topology = wiring.cabled;
  const ErrorReader reader(wiring);
  const Message task =
      tr("Clear the counters. If they rise again, clean and reseat both ends, or replace the cable");
  Flaws slight;
  const auto keep = [&](Flaw flaw, const Messages& said, bool grave) {
    flaw.message = tr("it has counted errors: {}", join(said));
    flaw.harmful = grave;
    flaw.action = grave ? Action::repair : Action::retest;
    (grave ? flaws : slight).push_back(std::move(flaw));
  };
  for (const Cable& cable : topology.cables) {
    Messages said;
    bool grave = false;
    for (const CableEnd* end : {&cable.lower, &cable.upper}) {
      if (!end->errors.empty())
        grave = reader.read(end->errors, topology.describe(*end), cable.of_a_host(), said) || grave;
    }
    if (!said.empty()) keep(flaw_in(topology, cable, FindingKind::degraded_link, "", task), said, grave);
  }
  for (const auto& [plug, counts] : wiring.other_errors) {
    const std::string name = switch_name_in(plug.description);
    const Message where = tr("{} port {}", name, plug.port);
    Messages said;
    const bool grave = reader.read(counts, where, false, said);
    // Where the cables are known, such a port has none now.
    if (!said.empty()) {
      keep({.subject = where, .task = CablingTask{name, plug.port, "", task}}, said,
           grave && (topology.cables.empty() || !plug.of_a_switch));
    }
  }

  constexpr std::size_t worth_listing = 8;
  if (slight.size() > worth_listing) {
    Messages names;
    for (const Flaw& flaw : slight) names.push_back(flaw.subject);
    slight = {{FindingKind::port_errors, tr("the fabric"),
               tr("{} cables have counted a few errors, as plugging them in does: {}. Clear the counters, "
                  "and read them again after a run",
                  names.size(), join_some(names, 3)),
               Action::retest, false}};
  }
  flaws.insert(flaws.end(), slight.begin(), slight.end());
}

}  // namespace

void find_degraded_links(const Wiring& wiring, Flaws& flaws) {
  find_slow_links(wiring.cabled, flaws);
  find_erring_links(wiring, flaws);
}

}  // namespace shakedown
