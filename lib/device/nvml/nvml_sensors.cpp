#include <array>
#include <cmath>

#include "lib/core/units.h"
#include "lib/device/devices.h"
#include "lib/device/nvml/nvml_call.h"

namespace shakedown {

namespace {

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
      case temperature_limit_c:
        return temperature_limit();
      case memory_temperature_c:
        return within(nvml_field(device_, NVML_FI_DEV_MEMORY_TEMP), 1, 150);
      case memory_temperature_limit_c:
        return threshold(NVML_TEMPERATURE_THRESHOLD_MEM_MAX);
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
      case pcie_most_generation:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetMaxPcieLinkGeneration));
      case pcie_most_width:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetMaxPcieLinkWidth));
      case pcie_replays:
        return number<unsigned>(SHAKEDOWN_NVML(nvmlDeviceGetPcieReplayCounter));
      case ecc_uncorrected:
        return ecc_errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC);
      case ecc_uncorrected_ever:
        return ecc_errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC);
      case ecc_corrected:
        return ecc_errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC);
      case ecc_corrected_ever:
        return ecc_errors(NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC);
      case ecc_corrected_sram:
        return number<unsigned long long>(SHAKEDOWN_NVML(nvmlDeviceGetMemoryErrorCounter),
                                          NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC,
                                          NVML_MEMORY_LOCATION_SRAM);
      case recovery_action: {
        constexpr unsigned recovery_action_field = 230;
        return nvml_field(device_, recovery_action_field);
      }
      case sram_threshold_exceeded:
      case repair_pending:
      case chip_to_chip:
        return recent_flag(gauge);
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
    std::array<char, room> serial{};
    const bool numbered =
        SHAKEDOWN_NVML(nvmlDeviceGetSerial).status(device_, serial.data(), room) == NVML_SUCCESS;
    GpuIdentity found{"", vbios.data(), driver.data(), numbered ? serial.data() : ""};
    if (nvmlPciInfo_t pci{}; SHAKEDOWN_NVML(nvmlDeviceGetPciInfo_v3)(device_, &pci)) {
      found.pci_id = fmt::format("{:04x}:{:04x}", pci.pciDeviceId & 0xffffU, pci.pciDeviceId >> 16U);
    }
    return found;
  }

  [[nodiscard]] std::vector<NvLink> nvlinks() const override { return read_nvlinks(device_); }
  [[nodiscard]] std::optional<FabricState> fabric() const override { return read_fabric(device_); }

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

  /// From Ada on, a card gives the margin to its limit, and older ones the limit itself.
  [[nodiscard]] double temperature_limit() const {
#ifdef nvmlMarginTemperature_v1
    if (nvmlMarginTemperature_t margin{.version = nvmlMarginTemperature_v1};
        SHAKEDOWN_NVML(nvmlDeviceGetMarginTemperature).status(device_, &margin) == NVML_SUCCESS) {
      const double limit_c = within(read(Gauge::temperature_c) + margin.marginTemperature, 70, 110);
      if (!std::isnan(limit_c)) return limit_c;
    }
#endif
    const double most_c = threshold(NVML_TEMPERATURE_THRESHOLD_GPU_MAX);
    return std::isnan(most_c) ? threshold(NVML_TEMPERATURE_THRESHOLD_SLOWDOWN) : most_c;
  }

  [[nodiscard]] double threshold(nvmlTemperatureThresholds_t kind) const {
    unsigned limit_c = 0;
    return SHAKEDOWN_NVML(nvmlDeviceGetTemperatureThreshold).status(device_, kind, &limit_c) == NVML_SUCCESS
               ? within(limit_c, 70, 110)
               : unknown;
  }

  [[nodiscard]] double ecc_errors(nvmlMemoryErrorType_t type, nvmlEccCounterType_t since) const {
    return number<unsigned long long>(SHAKEDOWN_NVML(nvmlDeviceGetTotalEccErrors), type, since);
  }

  /// Those that need a recent header.
  [[nodiscard]] double recent_flag([[maybe_unused]] Gauge gauge) const {
#ifdef nvmlEccSramErrorStatus_v1
    if (nvmlEccSramErrorStatus_t sram{.version = nvmlEccSramErrorStatus_v1};
        gauge == Gauge::sram_threshold_exceeded &&
        SHAKEDOWN_NVML(nvmlDeviceGetSramEccErrorStatus)(device_, &sram)) {
      return sram.bThresholdExceeded;
    }
#endif
#ifdef nvmlRepairStatus_v1
    if (nvmlRepairStatus_t repair{.version = nvmlRepairStatus_v1};
        gauge == Gauge::repair_pending && SHAKEDOWN_NVML(nvmlDeviceGetRepairStatus)(device_, &repair)) {
      return repair.bChannelRepairPending | repair.bTpcRepairPending;
    }
#endif
#ifdef nvmlC2cModeInfo_v1
    if (nvmlC2cModeInfo_v1_t mode{};
        gauge == Gauge::chip_to_chip && SHAKEDOWN_NVML(nvmlDeviceGetC2cModeInfoV)(device_, &mode))
      return mode.isC2cEnabled;
#endif
    return unknown;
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
