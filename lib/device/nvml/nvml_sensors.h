#pragma once

#include "lib/cluster/probe/sensors.h"

namespace shakedown {

/// A SensorOpener. NVML is loaded at run time, so that the program starts on a host with no driver.
std::unique_ptr<Sensors> open_nvml(const std::string& gpu_uuid);

}  // namespace shakedown
