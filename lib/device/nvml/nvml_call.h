#pragma once

#include <dlfcn.h>
#include <nvml.h>

#include "lib/cluster/probe/sensors.h"
#include "lib/core/error.h"

namespace shakedown {

// Each function is taken from the header by its versioned name, and looked up in the driver's library. The
// newer ones are compiled only where the header has them.
#define SHAKEDOWN_NVML(function) NvmlCall<decltype(&(function))>(#function)

inline void* nvml_library() {
  static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) throw Error("the driver's NVML library, libnvidia-ml.so.1, cannot be loaded");
  return library;
}

template <typename Function>
class NvmlCall {
 public:
  explicit NvmlCall(const char* name)
      : name_(name), function_(reinterpret_cast<Function>(::dlsym(nvml_library(), name))) {}

  template <typename... Args>
  [[nodiscard]] nvmlReturn_t status(Args... arguments) const {
    return function_ != nullptr ? function_(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }

  /// False if this GPU, driver or user cannot ask that.
  template <typename... Args>
  bool operator()(Args... arguments) const {
    const nvmlReturn_t code = status(arguments...);
    if (code == NVML_SUCCESS) return true;
    if (code == NVML_ERROR_NOT_SUPPORTED || code == NVML_ERROR_FUNCTION_NOT_FOUND ||
        code == NVML_ERROR_NO_PERMISSION || code == NVML_ERROR_ARGUMENT_VERSION_MISMATCH) {
      return false;
    }
    const auto describe =
        reinterpret_cast<decltype(&nvmlErrorString)>(::dlsym(nvml_library(), "nvmlErrorString"));
    throw Error("{} failed: {}", name_, describe(code));
  }

 private:
  const char* name_;
  Function function_;
};

/// Unknown if the GPU lacks it.
inline double nvml_field(nvmlDevice_t device, unsigned id, unsigned scope = 0) {
  nvmlFieldValue_t value{.fieldId = id, .scopeId = scope};
  if (SHAKEDOWN_NVML(nvmlDeviceGetFieldValues).status(device, 1, &value) != NVML_SUCCESS ||
      value.nvmlReturn != NVML_SUCCESS)
    return unknown;
  return value.valueType == NVML_VALUE_TYPE_UNSIGNED_INT ? value.value.uiVal
                                                         : static_cast<double>(value.value.ullVal);
}

std::vector<NvLink> read_nvlinks(nvmlDevice_t device);
std::optional<FabricState> read_fabric(nvmlDevice_t device);

}  // namespace shakedown
