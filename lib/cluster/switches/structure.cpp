#include <array>
#include <bit>
#include <deque>
#include <functional>
#include <numeric>
#include <set>

#include "lib/cluster/switches/naming.h"
#include "lib/cluster/switches/topology.h"

namespace shakedown {
namespace {

/// Sets of switches or racks, each known by its least member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : leaders_(count) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  int leader(int member) {
    while (link(member) != member) member = link(member) = link(link(member));
    return member;
  }

  void join(int a, int b) {
    const int first = leader(a);
    const int second = leader(b);
    link(std::max(first, second)) = std::min(first, second);
  }

 private:
  int& link(int member) { return leaders_[static_cast<std::size_t>(member)]; }

  std::vector<int> leaders_;
};

class StructureFinder {
 public:
  explicit StructureFinder(Topology& topology)
      : topology_(topology), count_(static_cast<int>(topology.switches.size())) {
    for (const Cable& cable : topology.cables) {
      if (cable.of_a_host()) {
        ++adapters_[cable.upper.at_switch];
      } else {
        neighbours_[cable.lower.at_switch].insert(cable.upper.at_switch);
        neighbours_[cable.upper.at_switch].insert(cable.lower.at_switch);
      }
    }
    find_levels();
    find_tiers();
    find_rails();
    find_racks();
    find_pods();
  }

 private:
  Switch& at(int index) { return topology_.switches[static_cast<std::size_t>(index)]; }

  /// A spine can have a host too: a manager of the fabric, or one that was plugged in wrongly.
  bool is_leaf(int index) {
    const auto fuller = std::ranges::count_if(neighbours_[index],
                                              [&](int other) { return adapters_[other] > adapters_[index]; });
    return adapters_[index] > 0 && (fuller < 2 || 3 * adapters_[index] > at(index).cables.size());
  }

  void find_levels() {
    std::deque<int> reached;
    for (int index = 0; index < count_; ++index) {
      if (is_leaf(index)) at(reached.emplace_back(index)).level = 0;
    }
    DisjointSets networks(topology_.switches.size());
    for (; !reached.empty(); reached.pop_front()) {
      for (const int other : neighbours_[reached.front()]) {
        networks.join(other, reached.front());
        if (at(other).level == nowhere) at(reached.emplace_back(other)).level = at(reached.front()).level + 1;
      }
    }
    for (int index = 0; index < count_; ++index) at(index).network = networks.leader(index);
    for (Cable& cable : topology_.cables) {
      if (!cable.of_a_host() && at(cable.lower.at_switch).level > at(cable.upper.at_switch).level)
        std::swap(cable.lower, cable.upper);
    }
  }

  void find_tiers() {
    DisjointSets tiers(topology_.switches.size());
    std::map<int, int> first_below;
    for (const Cable& cable : topology_.cables) {
      if (cable.of_a_host() || at(cable.lower.at_switch).level == at(cable.upper.at_switch).level) continue;
      tiers.join(first_below.emplace(cable.upper.at_switch, cable.lower.at_switch).first->second,
                 cable.lower.at_switch);
    }
    for (int index = 0; index < count_; ++index) at(index).tier = tiers.leader(index);
  }

  void find_rails() {
    for (Switch& leaf : topology_.switches) {
      std::map<std::string, int> uses;
      int named = 0;
      for (const std::size_t cable : leaf.cables) {
        const std::string& adapter = topology_.cables[cable].lower.adapter;
        if (!adapter.empty() && ++uses[adapter] > 0) ++named;
      }
      for (const auto& [adapter, count] : uses)
        if (leaf.level == 0 && 2 * count > named) leaf.rail = adapter;
    }
  }

  /// How many of its cables each leaf has.
  std::map<int, int> leaves_of(const std::string& host, const Topology::Place& place) {
    std::map<int, int> leaves;
    for (const std::size_t cable : place.cables) {
      const int index = topology_.cables[cable].upper.at_switch;
      if (at(index).level == 0 && !is_default_host_name(host)) ++leaves[index];
    }
    return leaves;
  }

  /// Two leaves are of one rack if most hosts of each are on the other too.
  void find_racks() {
    constexpr std::size_t most_rails = 64;
    std::map<std::pair<int, int>, int> shared;
    for (const auto& [host, place] : topology_.hosts) {
      const std::map<int, int> leaves = leaves_of(host, place);
      for (auto first = leaves.begin(); first != leaves.end() && leaves.size() <= most_rails; ++first)
        for (auto second = first; second != leaves.end(); ++second) ++shared[{first->first, second->first}];
    }
    const auto hosts_on = [&](int leaf) {
      return shared.contains({leaf, leaf}) ? shared.at({leaf, leaf}) : 0;
    };
    DisjointSets racks(topology_.switches.size());
    for (const auto& [pair, count] : shared) {
      if (2 * count > std::max(hosts_on(pair.first), hosts_on(pair.second)))
        racks.join(pair.first, pair.second);
    }
    for (int index = 0; index < count_; ++index) {
      if (at(index).level != 0) continue;
      if (racks.leader(index) == index) {
        at(index).rack = static_cast<int>(topology_.racks.size());
        topology_.racks.emplace_back();
      }
      at(index).rack = at(racks.leader(index)).rack;
      rack(at(index).rack).leaves.push_back(index);
    }
    place_hosts(hosts_on);
  }

  void place_hosts(const std::function<int(int leaf)>& hosts_on) {
    Strings names;
    for (const auto& [host, place] : topology_.hosts) names.push_back(host);
    std::ranges::sort(names, natural_less);
    for (auto name = names.begin(); name != names.end(); ++name) {
      // Most of its cables; then the smaller rack, since a storage or management switch serves many; then
      // where the hosts next to it by name are.
      Topology::Place& place = topology_.hosts.at(*name);
      std::map<int, std::array<int, 3>> claims;
      for (const auto& [leaf, cables] : leaves_of(*name, place)) {
        claims[at(leaf).rack] = {claims[at(leaf).rack][0] + cables,
                                 -static_cast<int>(std::bit_width(static_cast<unsigned>(hosts_on(leaf))))};
      }
      if (claims.empty()) continue;
      for (auto other = name - (name == names.begin() ? 0 : 1);
           claims.size() > 1 && other != names.end() && other <= name + 1; ++other) {
        for (const auto& [leaf, cables] : leaves_of(*other, topology_.hosts.at(*other)))
          if (claims.contains(at(leaf).rack)) claims[at(leaf).rack][2] += cables;
      }
      place.rack =
          std::ranges::max_element(claims, {}, [](const auto& claim) { return claim.second; })->first;
      rack(place.rack).hosts.push_back(*name);
    }
  }

  void find_pods() {
    DisjointSets pods(topology_.racks.size());
    std::vector<std::pair<int, int>> middles;
    for (int index = 0; index < count_; ++index) {
      const std::set<int>& others = neighbours_[index];
      if (at(index).level != 1 ||
          std::ranges::none_of(others, [&](int other) { return at(other).level == 2; }))
        continue;
      middles.emplace_back(index, nowhere);
      for (const int other : others) {
        if (at(other).level != 0) continue;
        if (middles.back().second == nowhere) middles.back().second = at(other).rack;
        pods.join(middles.back().second, at(other).rack);
      }
    }
    std::map<int, std::size_t> numbers;
    for (const auto& [middle, below] : middles) {
      const std::size_t pod = numbers.emplace(pods.leader(below), numbers.size()).first->second;
      topology_.pods.resize(numbers.size());
      topology_.pods[pod].push_back(middle);
    }
    for (int index = 0; index < std::ssize(topology_.racks); ++index) {
      if (const auto pod = numbers.find(pods.leader(index)); pod != numbers.end())
        rack(index).pod = static_cast<int>(pod->second);
    }
  }

  Rack& rack(int index) { return topology_.racks[static_cast<std::size_t>(index)]; }

  Topology& topology_;
  int count_;
  std::map<int, std::size_t> adapters_;
  std::map<int, std::set<int>> neighbours_;
};

}  // namespace

void find_structure(Topology& topology) { const StructureFinder finder(topology); }

}  // namespace shakedown
