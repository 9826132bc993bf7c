#include "bench/node/node_case.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(NodeCase, stress_s, gemm_s, gemm_size, pattern_share, dcgm_level, dcgm_timeout_s)

}  // namespace shakedown
