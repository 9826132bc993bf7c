#pragma once

#include "bench/collectives/backend.h"
#include "bench/node/node.h"
#include "lib/cluster/probe/counters.h"
#include "lib/core/clock.h"
#include "lib/device/product_load.h"
#include "lib/plan/soak_case.h"

namespace shakedown {

/// The parameters of one round.
struct SoakCase {
  double seconds = 0;
  /// How many readings of each figure the round may leave.
  int stretches = 1;
  /// Of one message.
  std::uint64_t bytes = 0;
  int ranks_per_host = 1;
  int gemm_size = 8192;
};
SHAKEDOWN_DECLARE_JSON(SoakCase);

/// Of each kind, for one rank and round. Further ones are counted in one reading, at the round's end.
inline constexpr int max_soak_events = 8;

struct SoakDevices {
  Devices gpus = real_devices();
  BackendMaker make_backend = SHAKEDOWN_IF_CUDA(make_nccl_backend);
  ProductLoadMaker make_load = SHAKEDOWN_IF_CUDA(start_products);
};

Program soak_program(const SoakDevices& devices = {});

/// One rank's part of a round.
void run_soak(const CheckJob& item, const SoakDevices& devices);

}  // namespace shakedown
