#pragma once

#include <cstddef>
#include <string>
#include <vector>

// Which hosts and links explain a set of pair measurements. docs/finding-faults.md gives the rules.

namespace shakedown {

struct PairResult {
  int first = 0;
  int second = 0;
  /// Higher is better; 0 for a pair that crashed, hung or gave wrong values.
  double value = 0;
  /// The relative deviation between its laps, where that is known.
  double noise = 0;
};

/// What is normal in a fleet, and below what a result is slow. It holds with most pairs slow.
struct Norm {
  double typical = 0;
  double cut = 0;
};

Norm norm_of(const std::vector<PairResult>& results);

enum class Confidence { low, medium, high };
std::string name_of(Confidence confidence);

struct HostBlame {
  int host = 0;
  Confidence confidence = Confidence::low;
  /// Partners with which it was slow or failed, and which were fine with others.
  std::vector<int> cleared;
  std::size_t partners = 0;
  std::size_t failed = 0;
  /// The median of its slow results that did not fail; unknown if all failed.
  double value = 0;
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
  Norm norm;
  /// Sets of hosts that are fast among themselves and slow with every other set: the fault lies between.
  std::vector<std::vector<int>> islands;
  double value_between_islands = 0;
  std::vector<HostBlame> hosts;
  /// Pairs that were slow every time, and that nothing above explains.
  std::vector<LinkBlame> links;
};

Blame assign_blame(const std::vector<PairResult>& results);

}  // namespace shakedown
