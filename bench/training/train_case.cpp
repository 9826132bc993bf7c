#include "bench/training/train_case.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(TrainCase, workload, on_gpu, duration_s, epochs, level, mps, memory_fraction, command,
                      rate_pattern, warmup_share, metadata)

}  // namespace shakedown
