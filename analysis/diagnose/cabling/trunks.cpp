#include <algorithm>

#include "analysis/diagnose/cabling/audit.h"

namespace shakedown {
namespace {

struct Uplinks {
  /// By port: the switch above.
  std::map<std::string, int> ports;
  /// By the switch above.
  std::map<int, std::size_t> counts;
  std::size_t downlinks = 0;
};

/// Switches that share those above them.
class Tier {
 public:
  Tier(const Topology& topology, const std::map<int, Uplinks>& members) : topology_(topology) {
    std::map<std::size_t, std::size_t> totals;
    std::map<std::size_t, std::size_t> downs;
    std::map<std::string, std::map<int, std::size_t>> uses;
    std::map<int, std::map<std::size_t, std::size_t>> shares;
    for (const auto& [index, own] : members) {
      ++totals[own.ports.size()];
      ++downs[own.downlinks];
      for (const auto& [port, above] : own.ports) ++uses[port][above];
      for (const auto& [above, count] : own.counts) ++shares[above][count];
    }
    usual_ = commonest(totals).first;
    usual_downlinks_ = commonest(downs).first;
    for (const auto& [port, aboves] : uses) {
      std::size_t users = 0;
      for (const auto& [above, count] : aboves) users += count;
      const auto [above, count] = commonest(aboves);
      if (2 * users >= members.size()) usual_ports_[port] = 2 * count >= members.size() ? above : nowhere;
    }
    for (const auto& [above, counts] : shares) {
      if (const auto [share, count] = commonest(counts); 2 * count >= members.size())
        usual_counts_[above] = share;
    }
  }

  void check(int index, const Uplinks& own, Flaws& flaws) const {
    if (own.ports.size() >= usual_) return;
    const bool ample = own.ports.size() * usual_downlinks_ >= usual_ * own.downlinks;
    // A half-empty leaf may have half the uplinks, spread evenly.
    const auto is_even = [&](const auto& entry) { return entry.second == own.counts.begin()->second; };
    if (ample && own.counts.size() == usual_counts_.size() && 4 * own.ports.size() <= 3 * usual_ &&
        std::ranges::all_of(own.counts, is_even))
      return;

    const std::string& name = topology_.at(index).name;
    Strings ports = vacant_ports(topology_, index);
    std::erase_if(ports, [&](const std::string& port) { return !usual_ports_.contains(port); });
    const Messages ends = far_ends(own);
    Flaw flaw{.kind = FindingKind::missing_link,
              .subject = ports.empty() ? name : tr("{} port {}", name, join(ports)),
              .message = tr("it has {} uplinks, and its peers have {}", own.ports.size(), usual_),
              .harmful = own.ports.size() < own.downlinks,
              .at_switch = index,
              .task = CablingTask{name, join(ports), join_some(ends, 4),
                                  tr("Plug the uplink in, or replace its cable")}};
    if (!ends.empty()) flaw.message += tr(". It has no cable to {}", join_some(ends, 4));
    if (!flaw.harmful) flaw.message += tr(". That is still as many as it has cables from hosts");
    flaws.push_back(flaw);
  }

 private:
  /// The switches that it has too few cables to, with the port where only one or two can be meant.
  [[nodiscard]] Messages far_ends(const Uplinks& own) const {
    Messages ends;
    for (const auto& [above, count] : usual_counts_) {
      if ((own.counts.contains(above) ? own.counts.at(above) : 0) >= count) continue;
      const Strings vacant = vacant_ports(topology_, above);
      const std::string& name = topology_.at(above).name;
      ends.push_back(vacant.empty() || vacant.size() > 2
                         ? name
                         : tr("{} port {}", name, join(verbatim(vacant), tr(" or "))));
    }
    return ends;
  }

  const Topology& topology_;
  std::size_t usual_ = 0;
  std::size_t usual_downlinks_ = 0;
  std::map<std::string, int> usual_ports_;
  std::map<int, std::size_t> usual_counts_;
};

/// Leaves may be joined by design, in pairs or in place of a spine. Then most of them are.
void find_sideways_cables(const Topology& topology, Flaws& flaws) {
  std::vector<const Cable*> sideways;
  std::map<int, std::set<int>> joined;
  std::map<int, std::size_t> members;
  for (const Switch& one : topology.switches) ++members[one.tier];
  for (const Cable& cable : topology.cables) {
    if (cable.of_a_host() ||
        topology.at(cable.lower.at_switch).level != topology.at(cable.upper.at_switch).level)
      continue;
    sideways.push_back(&cable);
    joined[topology.at(cable.lower.at_switch).tier].insert({cable.lower.at_switch, cable.upper.at_switch});
  }
  for (const Cable* cable : sideways) {
    const int tier = topology.at(cable->lower.at_switch).tier;
    const bool loop = cable->lower.at_switch == cable->upper.at_switch;
    if (!loop && 2 * joined[tier].size() > members[tier]) continue;
    flaws.push_back(flaw_in(topology, *cable, FindingKind::miswired,
                            loop ? tr("both ends of the cable are in one switch")
                                 : tr("the cable joins two switches of one level"),
                            tr("Move one end to where the cabling plan has it")));
  }
}

}  // namespace

void find_wrong_trunks(const Wiring& wiring, Flaws& flaws) {
  const Topology& topology = wiring.cabled;
  find_sideways_cables(topology, flaws);
  if (wiring.partial) return;
  std::map<int, std::map<int, Uplinks>> tiers;
  for (const Cable& cable : topology.cables) {
    const int above = cable.upper.at_switch;
    const int below = cable.lower.at_switch;
    if (!cable.of_a_host() && topology.at(below).level == topology.at(above).level) continue;
    ++tiers[topology.at(above).tier][above].downlinks;
    if (cable.of_a_host()) continue;
    Uplinks& own = tiers[topology.at(below).tier][below];
    own.ports[cable.lower.port] = above;
    ++own.counts[above];
  }
  for (const auto& [number, members] : tiers) {
    const Tier tier(topology, members);
    for (const auto& [index, own] : members) tier.check(index, own, flaws);
  }
}

}  // namespace shakedown
