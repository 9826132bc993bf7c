#include "lib/plan/rdma_case.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Flow, first_rail, last_rail)
SHAKEDOWN_DEFINE_JSON(RdmaCase, pattern, flows, initiator, sizes, duration_s, iterations, queue_pairs, depth,
                      inline_bytes, mtu_bytes, gid_index, service_level, traffic_class, retry_count,
                      relaxed_ordering, gpu_memory, link_timeout_s, pkey_index, side)

const Strings& rdma_patterns() {
  static const Strings patterns{"one_rail", "all_rails", "bidirectional", "cross_rail", "loopback"};
  return patterns;
}

}  // namespace shakedown
