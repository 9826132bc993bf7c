#include <algorithm>

#include "analysis/diagnose/cabling/audit.h"
#include "lib/cluster/switches/naming.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

bool has_a_nameless_adapter(const Topology& topology, int leaf) {
  return std::ranges::any_of(topology.at(leaf).cables, [&](std::size_t index) {
    const Cable& cable = topology.cables[index];
    return cable.of_a_host() && (cable.lower.host.empty() || is_default_host_name(cable.lower.host));
  });
}

/// Where the hosts of one rack have each of their adapters.
class RackPattern {
 public:
  RackPattern(const Topology& topology, int rack) : topology_(topology), rack_(rack) {
    const Strings& hosts = topology.rack(rack).hosts;
    std::map<std::string, std::map<int, std::size_t>> uses;
    for (const std::string& host : hosts) {
      for (const std::size_t index : topology.hosts.at(host).cables)
        ++uses[topology.cables[index].lower.adapter][topology.cables[index].upper.at_switch];
    }
    uses.erase("");
    for (const auto& [adapter, leaves] : uses) {
      std::size_t holders = 0;
      std::map<int, std::size_t> own;
      for (const auto& [leaf, count] : leaves) {
        holders += count;
        if (topology.at(leaf).rack == rack) own[leaf] = count;
      }
      if (2 * holders < hosts.size()) continue;
      known_.insert(adapter);
      const auto [leaf, count] = commonest(own);
      if (2 * count > holders || (own.size() == 1 && 2 * count == holders)) {
        leaves_[adapter] = leaf;
      } else if (hosts.size() == 2 && own.size() == 2) {
        split_.insert(adapter);
      }
    }
    break_ties();
  }

  /// `may_lack` is how many adapters it can be without and still be a host like the rest.
  void check(const std::string& host, std::size_t may_lack, Flaws& flaws) const {
    std::vector<const Cable*> cables;
    for (const std::size_t index : topology_.hosts.at(host).cables)
      cables.push_back(&topology_.cables[index]);
    // One more card shifts the numbers of the rest, and the names then say nothing of the rails.
    if (std::ranges::any_of(cables,
                            [&](const Cable* cable) { return !known_.contains(cable->lower.adapter); }))
      return;
    Flaws wrong;
    for (const Cable* cable : cables) {
      if (const auto usual = leaves_.find(cable->lower.adapter);
          usual != leaves_.end() && usual->second != cable->upper.at_switch)
        wrong.push_back(misplaced(*cable, usual->second));
    }
    // With fewer adapters and none in its place, it is another kind of machine, such as the fabric's manager.
    if (wrong.size() == cables.size() && cables.size() < leaves_.size()) return;
    flaws.insert(flaws.end(), wrong.begin(), wrong.end());
    if (cables.size() + may_lack < leaves_.size()) return;
    for (const auto& [adapter, leaf] : leaves_) {
      if (topology_.cable_of(host, adapter) == nullptr && !has_a_nameless_adapter(topology_, leaf))
        flaws.push_back(absent(host, adapter, leaf, cables[0]->upper.port));
    }
  }

  /// Two hosts that differ have no third to say which is right.
  void check_ties(Flaws& flaws) const {
    if (split_.empty()) return;
    const Strings& hosts = topology_.rack(rack_).hosts;
    Messages cables;
    for (const std::string& host : hosts) {
      if (const Cable* cable = topology_.cable_of(host, *split_.begin()))
        cables.push_back(topology_.describe(*cable));
    }
    flaws.push_back({FindingKind::miswired, join(verbatim(hosts), tr(" or ")),
                     tr("they have {} on different leaves, and one of them is wrong: {}",
                        join({split_.begin(), split_.end()}, tr(", ")), join(cables)),
                     Action::retest, true, hosts});
  }

 private:
  /// Leaves are usually named in the order of their rails. Those that have only a GUID are in no order.
  void break_ties() {
    const Rack& rack = topology_.rack(rack_);
    Strings adapters(known_.begin(), known_.end());
    std::ranges::sort(adapters, natural_less);
    if (split_.empty() || adapters.size() != rack.leaves.size() ||
        contains(topology_.at(rack.leaves[0]).name, "0x"))
      return;
    for (const std::string& host : rack.hosts) {
      const auto is_in = [&](const std::string& adapter, int leaf) {
        const Cable* cable = topology_.cable_of(host, adapter);
        return cable != nullptr && cable->upper.at_switch == leaf;
      };
      if (!std::ranges::equal(adapters, rack.leaves, is_in)) continue;
      for (std::size_t rail = 0; rail < adapters.size(); ++rail) leaves_[adapters[rail]] = rack.leaves[rail];
      return split_.clear();
    }
  }

  [[nodiscard]] Flaw misplaced(const Cable& cable, int leaf) const {
    const Switch& wrong = topology_.at(cable.upper.at_switch);
    const Switch& right = topology_.at(leaf);
    const Message where = wrong.level > 0 ? tr("which is no leaf")
                          : !wrong.rail.empty() && wrong.rail != right.rail
                              ? tr("a leaf of the rail {}", wrong.rail)
                              : tr("a leaf of other hosts");
    Flaw flaw = flaw_in(topology_, cable, FindingKind::miswired,
                        tr("it is in {}, {}. Its neighbours have theirs in {}",
                           topology_.describe(cable.upper), where, right.name),
                        tr("Move the cable to {}", right.name));
    flaw.subject = topology_.describe(cable.lower);
    return flaw;
  }

  /// A host usually has the same port on each of its leaves.
  [[nodiscard]] Flaw absent(const std::string& host, const std::string& adapter, int leaf,
                            const std::string& usual_port) const {
    const std::string& name = topology_.at(leaf).name;
    const std::string port = has(vacant_ports(topology_, leaf), usual_port) ? usual_port : "";
    const std::string end = host + " " + adapter;
    return {.kind = FindingKind::missing_link,
            .subject = tr("{} - {}", end, topology_.describe(CableEnd{.at_switch = leaf, .port = port})),
            .message = tr("the adapter is on no switch, and its neighbours have theirs in {}", name),
            .hosts = {host},
            .at_switch = leaf,
            .task = CablingTask{name, port, end,
                                tr("Plug the cable in or replace it, and check that the adapter is up")},
            .adapter = adapter};
  }

  const Topology& topology_;
  int rack_;
  /// Adapters that at least half of the hosts have; the leaf of each that has a usual one; and those that two
  /// hosts have in different leaves.
  std::set<std::string> known_;
  std::map<std::string, int> leaves_;
  std::set<std::string> split_;
};

/// A host with one cable that is down is not in the topology at all.
void find_absent_hosts(const Wiring& wiring, const std::set<std::string>& measured, Flaws& flaws) {
  const Topology& topology = wiring.cabled;
  std::set<std::string> expected = measured;
  for (const auto& [host, place] : wiring.declared.hosts) expected.insert(host);
  Strings absent;
  for (const std::string& host : expected)
    if (!topology.hosts.contains(host)) absent.push_back(host);
  const auto is_nameless = [](const Cable& cable) {
    return cable.of_a_host() && (cable.lower.host.empty() || is_default_host_name(cable.lower.host));
  };

  if (absent.empty() || 2 * absent.size() > expected.size() ||
      std::ranges::any_of(topology.cables, is_nameless))
    return;
  for (const std::string& host : absent) {
    flaws.push_back(
        {FindingKind::missing_link, host, tr("no cable leads to this host"), Action::repair, true, {host}});
  }
}

/// The gap that it leaves in a row of hosts, where the other leaves have none.
void find_gaps_in_rows(const Topology& topology, Flaws& flaws) {
  std::map<std::string, std::size_t> users;
  for (const Cable& cable : topology.cables)
    if (cable.of_a_host()) ++users[cable.upper.port];
  const std::size_t leaves = topology.leaf_count();
  for (const Rack& rack : topology.racks) {
    if (rack.leaves.size() != 1 || leaves < 2) continue;
    Strings gaps = vacant_ports(topology, rack.leaves[0]);
    std::erase_if(gaps, [&](const std::string& port) { return users[port] + 1 < leaves; });
    if (gaps.size() != 1) continue;
    const std::string& name = topology.at(rack.leaves[0]).name;
    const auto is_later = [&](std::size_t index) {
      return topology.cables[index].of_a_host() && natural_less(gaps[0], topology.cables[index].upper.port);
    };
    // The last leaf may just have one host fewer.
    if (&rack == &topology.racks.back() && std::ranges::none_of(topology.at(rack.leaves[0]).cables, is_later))
      continue;
    flaws.push_back({.kind = FindingKind::missing_link,
                     .subject = tr("{} port {}", name, gaps[0]),
                     .message = tr("it has no link, and every other leaf has a host in that port"),
                     .action = Action::retest,
                     .harmful = false,
                     .task = CablingTask{name, gaps[0], "",
                                         tr("If a host belongs here, check its cable and its power")}});
  }
}

}  // namespace

void find_wrong_host_cables(const Wiring& wiring, const std::set<std::string>& measured, Flaws& flaws) {
  const Topology& topology = wiring.cabled;
  if (topology.cables.empty()) return;
  for (int rack = 0; rack < std::ssize(topology.racks); ++rack) {
    const RackPattern pattern(topology, rack);
    const std::size_t rails = topology.rack(rack).leaves.size();
    for (const std::string& host : topology.rack(rack).hosts)
      pattern.check(host, wiring.partial ? 0 : measured.contains(host) ? rails : (rails + 3) / 4, flaws);
    pattern.check_ties(flaws);
  }
  // LLDP is asked host by host, and a host that was not asked is no fault.
  if (wiring.partial || has(wiring.tools, "lldpctl")) return;
  find_absent_hosts(wiring, measured, flaws);
  find_gaps_in_rows(topology, flaws);
}

}  // namespace shakedown
