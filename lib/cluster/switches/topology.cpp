#include "lib/cluster/switches/topology.h"

#include <set>

#include "lib/core/statistics.h"

namespace shakedown {

int Topology::rack_of(const std::string& host) const {
  const auto found = hosts.find(host);
  return found == hosts.end() ? nowhere : found->second.rack;
}

const Cable* Topology::cable_of(const std::string& host, const std::string& adapter) const {
  const auto found = hosts.find(host);
  if (found == hosts.end()) return nullptr;
  for (const std::size_t cable : found->second.cables)
    if (cables[cable].lower.adapter == adapter) return &cables[cable];
  return nullptr;
}

Message Topology::describe(const CableEnd& end) const {
  if (end.at_switch != nowhere)
    return end.port.empty() ? at(end.at_switch).name : tr("{} port {}", at(end.at_switch).name, end.port);
  if (end.host.empty()) return tr("the adapter with GUID 0x{:016x}", end.guid);
  return end.adapter.empty() ? end.host : end.host + " " + end.adapter;
}

Message Topology::describe(const Cable& cable) const {
  return tr("{} - {}", describe(cable.lower), describe(cable.upper));
}

Strings Topology::names_of(const std::vector<int>& indices) const {
  Strings names;
  for (const int index : indices) names.push_back(at(index).name);
  return names;
}

std::size_t Topology::leaf_count() const {
  return static_cast<std::size_t>(std::ranges::count(switches, 0, &Switch::level));
}

std::size_t Topology::nameless_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      cables, [](const Cable& cable) { return cable.of_a_host() && cable.lower.host.empty(); }));
}

std::size_t Topology::spine_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(switches, [&](const Switch& one) {
    std::set<int> ends;
    for (const std::size_t cable : one.cables)
      ends.insert({cables[cable].lower.at_switch, cables[cable].upper.at_switch});
    ends.erase(nowhere);
    return one.level > 0 && ends.size() > 2;
  }));
}

std::optional<std::vector<std::size_t>> Topology::route(const Cable& from, const Cable& to) const {
  constexpr std::size_t most_hops = 8;
  const auto lid = static_cast<std::size_t>(to.lower.lid);
  std::vector<std::size_t> hops;
  for (int here = from.upper.at_switch; here != to.upper.at_switch;) {
    if (here == nowhere || lid >= at(here).routes.size() || hops.size() == most_hops) return std::nullopt;
    const std::string port = std::to_string(at(here).routes[lid]);
    const auto is_exit = [&](const CableEnd& end) { return end.at_switch == here && end.port == port; };
    const auto next = std::ranges::find_if(at(here).cables, [&](std::size_t cable) {
      return is_exit(cables[cable].lower) || is_exit(cables[cable].upper);
    });
    if (next == at(here).cables.end()) return std::nullopt;
    hops.push_back(*next);
    here = is_exit(cables[*next].lower) ? cables[*next].upper.at_switch : cables[*next].lower.at_switch;
  }
  return hops;
}

double Topology::oversubscription() const {
  std::vector<double> ratios;
  for (const Switch& leaf : switches) {
    double down = 0;
    double up = 0;
    for (const std::size_t cable : leaf.cables)
      (cables[cable].of_a_host() ? down : up) += cables[cable].rate.gbit_s();
    if (leaf.level == 0 && up > 0) ratios.push_back(down / up);
  }
  // The last leaf of a rail is often half empty.
  std::ranges::sort(ratios);
  return ratios.empty() ? unknown : ratios[ratios.size() / 2];
}

}  // namespace shakedown
