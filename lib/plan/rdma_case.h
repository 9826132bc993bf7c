#pragma once

#include "lib/core/json.h"
#include "lib/core/text.h"

namespace shakedown {

/// Traffic between a port of the group's first host and one of its last. Both index the plan's rails.
struct Flow {
  int first_rail = 0;
  int last_rail = 0;

  /// The rail at side 0 or 1.
  [[nodiscard]] int rail(int side) const { return side == 0 ? first_rail : last_rail; }
};

enum class RdmaPattern { one_rail, all_rails, bidirectional, cross_rail, loopback };
inline constexpr std::array rdma_pattern_names{"one_rail", "all_rails", "bidirectional", "cross_rail",
                                               "loopback"};
inline std::string name_of(RdmaPattern pattern) { return name_in(rdma_pattern_names, pattern); }

/// The parameters of an RDMA case, as stored in the plan. The defaults are perftest's; the planner changes
/// some.
struct RdmaCase {
  static constexpr int automatic = -1;

  std::string pattern = name_of(RdmaPattern::one_rail);
  /// All run at once.
  std::vector<Flow> flows;
  /// The side that posts the work.
  int initiator = 0;
  std::vector<std::uint64_t> sizes;
  double duration_s = 1;
  /// A latency test ends after this many; 0 to run for `duration_s`.
  int iterations = 1000;
  int queue_pairs = 1;
  int depth = 128;
  int inline_bytes = automatic;
  int mtu_bytes = automatic;
  int gid_index = automatic;
  int pkey_index = automatic;
  int service_level = 0;
  int traffic_class = 0;
  int retry_count = 7;
  bool relaxed_ordering = true;
  bool gpu_memory = false;
  /// On a storage or management port, which need not carry RDMA at all. Only wrong data is then a failure.
  bool side = false;
  /// How long a link may deliver nothing before it is called dead.
  double link_timeout_s = 5;

  [[nodiscard]] bool both_ways() const { return pattern == name_of(RdmaPattern::bidirectional); }
};
SHAKEDOWN_DECLARE_JSON(Flow);
SHAKEDOWN_DECLARE_JSON(RdmaCase);

}  // namespace shakedown
