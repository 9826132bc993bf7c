#include <dlfcn.h>
#include <nvml.h>

#include <array>
#include <cmath>

#include "lib/core/units.h"
#include "lib/device/devices.h"

namespace shakedown {

// Each function is taken from the header by its versioned name, and looked up in the driver's library.
#define SHAKEDOWN_NVML(function) NvmlCall<decltype(&(function))>(#function)

namespace {

void* nvml_library() {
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
        code == NVML_ERROR_NO_PERMISSION) {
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

class NvmlSensors final : public Sensors {
 public:
  explicit NvmlSensors(const std::string& uuid) {
    if (!SHAKEDOWN_NVML(nvmlInit_v2)() ||
        !SHAKEDOWN_NVML(nvmlDeviceGetHandleByUUID)(uuid.c_str(), &device_)) {
      throw Error("NVML does not give access to {}", uuid);
    }
    watching_ = SHAKEDOWN_NVML(nvmlEventSetCreate).status(&events_) == NVML_SUCCESS &&
                SHAKEDOWN_NVML(nvmlDeviceRegisterEvents)
                        .status(device_, static_cast<unsigned long long>(nvmlEventTypeXidCriticalError),
                                events_) == NVML_SUCCESS;
  }

  ~NvmlSensors() override {
    if (events_ != nullptr) static_cast<void>(free_events_.status(events_));
  }

  [[nodiscard]] double read(Gauge gauge) const override {
    using enum Gauge;
    switch (gauge) {
      case temperature_c:
        // A failed sensor reads 0 or a sentinel.
        return within(number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetTemperature), NVML_TEMPERATURE_GPU), 1,
                      150);
      case power_w:
        return within(number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetPowerUsage)) / 1000, 1, 5000);
      case power_limit_w:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetEnforcedPowerLimit)) / 1000;
      case sm_clock_mhz:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetClockInfo), NVML_CLOCK_SM);
      case utilization_percent: {
        nvmlUtilization_t rates{};
        return SHAKEDOWN_NVML(nvmlDeviceGetUtilizationRates)(device_, &rates) ? rates.gpu : unknown;
      }
      case memory_used_bytes: {
        nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
        return SHAKEDOWN_NVML(nvmlDeviceGetMemoryInfo_v2)(device_, &memory) ? static_cast<double>(memory.used)
                                                                            : unknown;
      }
      case pcie_generation:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetCurrPcieLinkGeneration));
      case pcie_width:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetCurrPcieLinkWidth));
      case pcie_replays:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetPcieReplayCounter));
      case ecc_uncorrected:
      case ecc_corrected:
        return number<unsigned long long>(
            SHAKEDOWN_NVML(nvmlDeviceGetTotalEccErrors),
            gauge == ecc_corrected ? NVML_MEMORY_ERROR_TYPE_CORRECTED : NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
            NVML_VOLATILE_ECC);
      case remapped_rows:
      case remap_pending:
      case remap_failed:
        return remapping(gauge);
      case processes:
        return count_processes();
      case ecc_enabled:
        return current<nvmlEnableState_t>(SHAKEDOWN_NVML(nvmlDeviceGetEccMode));
      case persistent:
        return number<nvmlEnableState_t>(SHAKEDOWN_NVML(nvmlDeviceGetPersistenceMode));
      case mig_enabled:
        return current<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetMigMode));
    }
    return unknown;
  }

  [[nodiscard]] std::optional<Throttling> throttling() const override {
    unsigned long long reasons = 0;
    if (!SHAKEDOWN_NVML(nvmlDeviceGetCurrentClocksThrottleReasons)(device_, &reasons)) return std::nullopt;
    using Reason = std::pair<unsigned long long, const char*>;
    Throttling throttling{(reasons & nvmlClocksThrottleReasonSwPowerCap) != 0};
    for (const auto& [bit, name] :
         {Reason{nvmlClocksThrottleReasonHwSlowdown, "hw_slowdown"},
          Reason{nvmlClocksThrottleReasonHwThermalSlowdown, "hw_thermal_slowdown"},
          Reason{nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "hw_power_brake"},
          Reason{nvmlClocksThrottleReasonSwThermalSlowdown, "sw_thermal_slowdown"}}) {
      if ((reasons & bit) != 0) throttling.slowdowns.emplace_back(name);
    }
    return throttling;
  }

  [[nodiscard]] GpuIdentity identity() const override {
    constexpr unsigned room = 96;
    std::array<char, room> driver{};
    std::array<char, room> vbios{};
    SHAKEDOWN_NVML(nvmlSystemGetDriverVersion)(driver.data(), room);
    SHAKEDOWN_NVML(nvmlDeviceGetVbiosVersion)(device_, vbios.data(), room);
    GpuIdentity found{"", vbios.data(), driver.data()};
    if (nvmlPciInfo_t pci{}; SHAKEDOWN_NVML(nvmlDeviceGetPciInfo_v3)(device_, &pci)) {
      found.pci_id = fmt::format("{:04x}:{:04x}", pci.pciDeviceId & 0xffffU, pci.pciDeviceId >> 16U);
    }
    return found;
  }

  [[nodiscard]] std::vector<NvLink> nvlinks() const override {
    std::vector<NvLink> links;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
      nvmlEnableState_t state = NVML_FEATURE_DISABLED;
      // A number beyond its last link is an invalid argument.
      if (SHAKEDOWN_NVML(nvmlDeviceGetNvLinkState).status(device_, link, &state) != NVML_SUCCESS) continue;
      const double speed_mb_s = field(NVML_FI_DEV_NVLINK_GET_SPEED, link);
      links.push_back(
          {static_cast<int>(link), state == NVML_FEATURE_ENABLED,
           (std::isnan(speed_mb_s) ? field(NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON, 0) : speed_mb_s) / 1000,
           field(NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, link), field(NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, link),
           field(NVML_FI_DEV_NVLINK_ERROR_DL_CRC, link)});
    }
    return links;
  }

  [[nodiscard]] std::optional<Strings> fabric_faults() const override {
    nvmlGpuFabricInfo_t fabric{};
    if (!SHAKEDOWN_NVML(nvmlDeviceGetGpuFabricInfo)(device_, &fabric) ||
        fabric.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) {
      return std::nullopt;
    }
    if (fabric.state != NVML_GPU_FABRIC_STATE_COMPLETED) {
      return Strings{stored_text("it has not joined the fabric; is nvidia-fabricmanager running?")};
    }
    if (fabric.status != NVML_SUCCESS) {
      return Strings{
          stored_text("joining the fabric failed with NVML status {}", static_cast<int>(fabric.status))};
    }
    return Strings{};
  }

  std::optional<std::vector<int>> take_xids() override {
    if (!watching_) return std::nullopt;
    constexpr std::size_t enough = 16;
    std::vector<int> xids;
    nvmlEventData_t event{};
    while (xids.size() < enough &&
           SHAKEDOWN_NVML(nvmlEventSetWait_v2).status(events_, &event, 1U) == NVML_SUCCESS) {
      xids.push_back(static_cast<int>(event.eventData));
    }
    return xids;
  }

 private:
  static double within(double value, double least, double most) {
    return value >= least && value <= most ? value : unknown;
  }

  template <typename Value, typename Call, typename... Args>
  [[nodiscard]] double number(const Call& call, Args... arguments) const {
    Value value{};
    return call(device_, arguments..., &value) ? static_cast<double>(value) : unknown;
  }

  /// Of a mode that also has a pending value.
  template <typename Value, typename Call>
  [[nodiscard]] double current(const Call& call) const {
    Value now{};
    Value pending{};
    return call(device_, &now, &pending) ? static_cast<double>(now) : unknown;
  }

  [[nodiscard]] double remapping(Gauge gauge) const {
    unsigned corrected = 0;
    unsigned uncorrected = 0;
    unsigned pending = 0;
    unsigned failed = 0;
    if (!SHAKEDOWN_NVML(nvmlDeviceGetRemappedRows)(device_, &corrected, &uncorrected, &pending, &failed)) {
      return unknown;
    }
    return gauge == Gauge::remapped_rows   ? corrected + uncorrected
           : gauge == Gauge::remap_pending ? pending
                                           : failed;
  }

  [[nodiscard]] double count_processes() const {
    // With no room for the list, it gives only its length.
    unsigned count = 0;
    const nvmlReturn_t code =
        SHAKEDOWN_NVML(nvmlDeviceGetComputeRunningProcesses_v3).status(device_, &count, nullptr);
    return code == NVML_SUCCESS || code == NVML_ERROR_INSUFFICIENT_SIZE ? count : unknown;
  }

  [[nodiscard]] double field(unsigned id, unsigned scope) const {
    nvmlFieldValue_t value{.fieldId = id, .scopeId = scope};
    if (SHAKEDOWN_NVML(nvmlDeviceGetFieldValues).status(device_, 1, &value) != NVML_SUCCESS ||
        value.nvmlReturn != NVML_SUCCESS) {
      return unknown;
    }
    return value.valueType == NVML_VALUE_TYPE_UNSIGNED_INT ? value.value.uiVal
                                                           : static_cast<double>(value.value.ullVal);
  }

  nvmlDevice_t device_ = nullptr;
  nvmlEventSet_t events_ = nullptr;
  NvmlCall<decltype(&nvmlEventSetFree)> free_events_ = SHAKEDOWN_NVML(nvmlEventSetFree);
  bool watching_ = false;
};

}  // namespace

std::unique_ptr<Sensors> open_nvml(const std::string& gpu_uuid) {
  return std::make_unique<NvmlSensors>(gpu_uuid);
}

}  // namespace shakedown
