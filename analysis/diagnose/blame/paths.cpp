#include "analysis/diagnose/blame/paths.h"

#include <algorithm>

namespace shakedown {
namespace {

/// The host's cables that the set's traffic uses.
std::vector<const Cable*> cables_in_use(const Topology& topology, const PairSet& set, const Group& group,
                                        std::size_t end) {
  const std::string& host = group.hosts[end];
  if (!set.rail.empty()) {
    const Cable* cable =
        topology.cable_of(host, end < group.endpoints.size() ? group.endpoints[end] : set.rail);
    return cable == nullptr ? std::vector<const Cable*>{} : std::vector{cable};
  }
  std::vector<const Cable*> cables;
  const int rack = topology.rack_of(host);
  if (rack == nowhere) return cables;
  for (const std::size_t index : topology.hosts.at(host).cables) {
    if (topology.at(topology.cables[index].upper.at_switch).rack == rack)
      cables.push_back(&topology.cables[index]);
  }
  std::ranges::sort(cables, [](const Cable* a, const Cable* b) {
    return natural_less(a->lower.adapter, b->lower.adapter);
  });
  return cables;
}

int leaf_in_use(const Topology& topology, const PairSet& set, const Group& group, std::size_t end) {
  const int rack = topology.rack_of(group.hosts[end]);
  if (rack == nowhere) return nowhere;
  const std::vector<int>& leaves = topology.rack(rack).leaves;
  if (set.rail.empty() || leaves.size() == 1) return leaves[0];
  const std::vector<const Cable*> cables = cables_in_use(topology, set, group, end);
  return cables.empty() ? nowhere : cables[0]->upper.at_switch;
}

/// Rail by rail. None if any route is not known.
std::vector<int> route_of(const Topology& topology, const PairSet& set, const Group& group) {
  const std::array ends{cables_in_use(topology, set, group, 0), cables_in_use(topology, set, group, 1)};
  std::set<int> cables;
  for (std::size_t rail = 0; rail < ends[0].size() && ends[0].size() == ends[1].size(); ++rail) {
    for (const std::size_t from : {0U, 1U}) {
      const auto hops = topology.route(*ends.at(from)[rail], *ends.at(1 - from)[rail]);
      if (!hops) return {};
      for (const std::size_t hop : *hops) cables.insert(static_cast<int>(hop));
    }
  }
  return {cables.begin(), cables.end()};
}

}  // namespace

Routing routing_of(const Judgement& judgement) {
  const auto asks_for_it = [](const Run& run) {
    const auto found = run.environment.find("NCCL_IB_ADAPTIVE_ROUTING");
    return found != run.environment.end() && found->second != "0";
  };
  if ((judgement.profile && judgement.profile->hardware.adaptive_routing) ||
      std::ranges::any_of(judgement.inputs->runs, asks_for_it))
    return Routing::adaptive;
  const Wiring& wiring = judgement.inputs->wiring;
  return wiring.goes_by_cables && has(wiring.tools, "dump_fts") ? Routing::fixed : Routing::not_known;
}

void place_pairs(PairSet& set, const Judgement& judgement) {
  const Topology& topology = judgement.inputs->wiring.best();
  if (topology.racks.empty()) return;
  set.layout.leaves.assign(set.hosts.size(), nowhere);
  for (const Switch& one : topology.switches)
    set.layout.pods.push_back(one.rack == nowhere ? nowhere : topology.rack(one.rack).pod);
  const bool fixed = routing_of(judgement) == Routing::fixed;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    PairResult& pair = set.pairs[index];
    set.layout.leaves.begin()[pair.first] = leaf_in_use(topology, set, set.groups[index].group(), 0);
    set.layout.leaves.begin()[pair.second] = leaf_in_use(topology, set, set.groups[index].group(), 1);
    if (fixed) pair.cables = route_of(topology, set, set.groups[index].group());
  }
}

Message path_remark(const Judgement& judgement, const PairSet& set, int first, int second) {
  if (set.layout.leaf_of(first) == nowhere || set.layout.leaf_of(second) == nowhere ||
      set.layout.share_a_leaf(first, second))
    return "";
  if (routing_of(judgement) == Routing::adaptive)
    return tr(". Routing is adaptive, so the pair has no one path, and no cable can be named");
  const auto pair = std::ranges::find_if(set.pairs, [&](const PairResult& one) {
    return std::minmax(one.first, one.second) == std::minmax(first, second);
  });
  const Topology& topology = judgement.inputs->wiring.best();
  Messages cables;
  for (const int cable : pair->cables) cables.push_back(topology.describe(topology.cables.begin()[cable]));
  if (!cables.empty()) return tr(". Its path has the cables {}", join_some(cables, 4));
  return tr(
      ". No cable can be named without the routes: if they are static, add the output of dump_fts to the "
      "inputs");
}

}  // namespace shakedown
