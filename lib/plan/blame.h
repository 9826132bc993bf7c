#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/core/units.h"

// Which parts explain a set of pair measurements. losses/ has the model, and docs/blame.md describes
// it.

namespace shakedown {

struct PairResult {
  int first = 0;
  int second = 0;
  /// Higher is better; 0 for a pair that crashed, hung or gave wrong values.
  double value = 0;
  /// The relative deviation between its laps, where that is known.
  double noise = 0;
  /// The cables between switches that it took, where the routes are fixed and known.
  std::vector<int> cables;
};

/// Where the hosts are. Both lists have -1 for what is not known, and may be empty.
struct LeafMap {
  /// By host.
  std::vector<int> leaves;
  /// By leaf.
  std::vector<int> pods;

  [[nodiscard]] int leaf_of(int host) const { return host < std::ssize(leaves) ? leaves.begin()[host] : -1; }
  [[nodiscard]] int pod_of(int leaf) const {
    return leaf >= 0 && leaf < std::ssize(pods) ? pods.begin()[leaf] : -1;
  }
  [[nodiscard]] bool share_a_leaf(int a, int b) const { return leaf_of(a) >= 0 && leaf_of(a) == leaf_of(b); }
  /// The hosts of each leaf, and then each host that has none by itself.
  [[nodiscard]] std::vector<std::vector<int>> hosts_by_leaf() const;
};

/// What is normal in a fleet, and below what a result is slow. It holds with most pairs slow.
struct PeerLevel {
  double typical = 0;
  double cut = 0;
};
PeerLevel peer_level_of(const std::vector<PairResult>& results);
/// The same for parts that were each measured alone. The cut is at least `least_loss` below the typical
/// figure.
PeerLevel peer_level_of(const std::vector<double>& values, double least_loss);

enum class Confidence { low, medium, high };
std::string name_of(Confidence confidence);

/// The share of the speed that a part costs, give or take two standard errors.
struct Loss {
  double share = unknown;
  double error = unknown;
};

struct HostBlame {
  int host = 0;
  Confidence confidence = Confidence::low;
  /// Partners with which it was slow or failed, and which were fine with others.
  std::vector<int> cleared;
  std::size_t partners = 0;
  std::size_t failed = 0;
  /// The median of its slow results that did not fail; unknown if all failed.
  double value = 0;
  Loss loss;
};

/// A leaf slows every pair with a host on it, and its uplinks only those that leave it. `pod` is a pod's
/// uplinks, and `spine` all that lies between leaves.
enum class PartKind { host, leaf, uplinks, pod, spine, cable };

struct FabricBlame {
  PartKind kind = PartKind::leaf;
  int index = 0;
  Confidence confidence = Confidence::low;
  Loss loss;
  /// The results that it spoils, by their place.
  std::vector<std::size_t> results;
  /// Their median; 0 if most failed.
  double value = 0;
  /// For a cable: others that would explain them as well.
  std::vector<int> rivals;
  /// For the spine: it slows only some of the pairs that cross it, as when their flows are routed onto one
  /// cable.
  bool collides = false;
};

/// Hosts that are slow with outsiders and fast with each other.
struct GroupBlame {
  std::vector<int> hosts;
  /// Those that are as slow, and have met none of the group.
  std::vector<int> unsure;
  double value = 0;
  /// The leaf under which the layout has most of them; -1 if there is none.
  int leaf = -1;
};

struct LinkBlame {
  int first = 0;
  int second = 0;
  std::size_t measurements = 0;
  double value = 0;
  /// Both hosts were fine with others. If not, the link and the hosts cannot be told apart.
  bool hosts_cleared = false;
};

struct Blame {
  /// Of the results that no suspect spoils.
  PeerLevel peers;
  std::vector<HostBlame> hosts;
  std::vector<FabricBlame> fabric;
  /// With no layout: sets of hosts that are fast among themselves and slow with every other set.
  std::vector<std::vector<int>> islands;
  double value_between_islands = 0;
  /// With no layout, or with one that they contradict.
  std::vector<GroupBlame> groups;
  /// Pairs that were slow every time, and that nothing above explains.
  std::vector<LinkBlame> links;

  /// By result: it is slower than the fabric accounts for.
  std::vector<bool> slow;
  /// Hosts that look slow, on too little evidence to say so.
  std::vector<int> doubtful;
  bool fabric_in_doubt = false;
  /// The least share that a host must lose to be found with these results.
  double least_found = 0;
  /// By host: the share that it must lose to be named nine times in ten. One that no loss would show is
  /// absent.
  std::map<int, double> least_named;
};

/// `sets` is how many such sets are looked at. They share the allowance for false blame.
Blame assign_blame(std::vector<PairResult> results, const LeafMap& layout = {}, std::size_t sets = 1);

}  // namespace shakedown
