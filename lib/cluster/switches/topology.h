#pragma once

#include <unordered_map>

#include "lib/cluster/cluster.h"
#include "lib/cluster/switches/dump.h"
#include "lib/core/message.h"
#include "lib/core/units.h"

namespace shakedown {

/// In place of the index of a switch, a rack or a pod.
inline constexpr int nowhere = -1;

struct CableEnd {
  /// `nowhere` for an adapter.
  int at_switch = nowhere;
  /// Empty in Slurm's view.
  std::string port;
  /// Empty for an adapter that does not say whose it is.
  std::string host;
  /// As the host calls it, such as mlx5_0.
  std::string adapter;
  std::uint64_t guid = 0;
  int lid = 0;
  ErrorCounts errors;
};

struct Cable {
  /// The end nearer the hosts, and the other, which is always at a switch.
  CableEnd lower;
  CableEnd upper;
  LinkRate rate;
  bool active = true;

  [[nodiscard]] bool of_a_host() const { return lower.at_switch == nowhere; }
};

struct Switch {
  std::string name;
  /// 0 for a leaf, and one more for each cable further from the leaves.
  int level = nowhere;
  /// Switches that cables join have the same.
  int network = nowhere;
  int rack = nowhere;
  /// Switches of one level that share a switch above them have the same, and should have like uplinks.
  int tier = nowhere;
  /// 0 if not known.
  int port_count = 0;
  /// The adapter that most of a leaf's hosts have on it, if there is one.
  std::string rail;
  std::vector<std::size_t> cables;
  std::vector<std::uint8_t> routes;
};

/// Leaves that serve the same hosts, as one for each rail does. Traffic between its hosts needs no uplink.
struct Rack {
  std::vector<int> leaves;
  Strings hosts;
  int pod = nowhere;
};

/// Switches, hosts and the cables between them, each in natural order.
struct Topology {
  std::vector<Switch> switches;
  std::vector<Cable> cables;
  std::vector<Rack> racks;
  /// In a fabric of three levels: the middle switches that each set of racks shares.
  std::vector<std::vector<int>> pods;
  struct Place {
    std::vector<std::size_t> cables;
    /// `nowhere` for a name that many machines have, such as localhost.
    int rack = nowhere;
  };
  std::unordered_map<std::string, Place> hosts;
  /// Its leaves are Slurm's blocks.
  bool of_blocks = false;

  [[nodiscard]] const Switch& at(int index) const { return switches.at(static_cast<std::size_t>(index)); }
  [[nodiscard]] const Rack& rack(int index) const { return racks.at(static_cast<std::size_t>(index)); }
  [[nodiscard]] int rack_of(const std::string& host) const;
  /// Whether traffic among the hosts is known to need an uplink.
  [[nodiscard]] bool spans_racks(const Strings& some) const {
    const auto is_apart = [&](const std::string& host) { return rack_of(host) != rack_of(some[0]); };
    return some.size() > 1 && std::ranges::any_of(some, is_apart);
  }
  /// Null if it is not known.
  [[nodiscard]] const Cable* cable_of(const std::string& host, const std::string& adapter) const;
  /// "leaf1 port 9", or "n2 mlx5_0".
  [[nodiscard]] Message describe(const CableEnd& end) const;
  /// "leaf1 port 9 - spine2 port 3".
  [[nodiscard]] Message describe(const Cable& cable) const;
  [[nodiscard]] Strings names_of(const std::vector<int>& indices) const;
  /// Those above the leaves that join two or more.
  [[nodiscard]] std::size_t spine_count() const;
  [[nodiscard]] std::size_t leaf_count() const;
  /// Of the adapters that do not say whose they are.
  [[nodiscard]] std::size_t nameless_count() const;
  /// The cables between switches that traffic from one adapter to another takes. Nothing if a table lacks it.
  [[nodiscard]] std::optional<std::vector<std::size_t>> route(const Cable& from, const Cable& to) const;
  /// What the median leaf's hosts can send over what its uplinks can carry; unknown without rates.
  [[nodiscard]] double oversubscription() const;
};

/// All that the dumps say together.
struct Wiring {
  Topology cabled;
  /// By Slurm.
  Topology declared;
  /// The errors of ports that have no known cable.
  std::vector<SeenErrors> other_errors;
  Strings tools;
  /// Where the dumps contradict each other.
  Messages conflicts;
  /// Part of the fabric is missing from them, so a cable that they lack may be there.
  bool partial = false;
  /// ibqueryerrors did not give all the ports, so one that shows no errors may have some.
  bool lacks_counters = false;
  bool goes_by_cables = true;

  [[nodiscard]] double cabled_ratio() const { return partial ? unknown : cabled.oversubscription(); }
  /// The cables, unless Slurm places more of the hosts that were measured.
  [[nodiscard]] const Topology& best() const { return goes_by_cables ? cabled : declared; }
};

/// An adapter is that of the host in `inventory` that has its GUID, or else of the host that its description
/// names. Names are spelt as in `measured`, whatever their case and domain in the dumps.
Wiring wiring_of(const TopologyDump& dump, const Strings& measured,
                 const std::vector<const Host*>& inventory);

/// Sets the levels, networks, rails, racks and pods, from the cables.
void find_structure(Topology& topology);

}  // namespace shakedown
