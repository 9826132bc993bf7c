#include "lib/device/devices.h"
#include "test/support/every_collective.h"

namespace shakedown {

// Not for compute-sanitizer, which counts the calls that NCCL makes to probe the driver as errors.
TEST_CASE("every row with a call is right on one rank", "[nccl]") {
  Host host;
  find_cuda_gpus(host);
  run_every_collective({.gpu_uuid = host.gpus.at(0).uuid}, make_nccl_backend, [](const Sample& sample) {
    REQUIRE((sample.status == SampleStatus::correct ||
             (sample.series == 1 && sample.status == SampleStatus::unchecked)));
  });
}

}  // namespace shakedown
