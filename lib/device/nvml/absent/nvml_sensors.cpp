#include "lib/device/devices.h"

namespace shakedown {

std::unique_ptr<Sensors> open_nvml(const std::string& /*gpu_uuid*/) {
  throw Error("this program was built without nvml.h; launch/build fetches it where CUDA lacks it");
}

}  // namespace shakedown
