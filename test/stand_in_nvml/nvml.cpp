// A libnvidia-ml.so.1 that answers from the JSON file named by NVML_NODE, which test_nvml.py or with-twin
// writes. Its keys are the names in `nvidia-smi -q -x`. What the file lacks is "not supported", as from a
// real driver.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nlohmann/json.hpp>
#include <nvml.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <span>
#include <string>

namespace {

using Json = nlohmann::json;

Json& node() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe, *NonNullParamChecker, *StdCLibraryFunctions): the test sets it
  static Json read = Json::parse(std::ifstream(std::getenv("NVML_NODE")));
  return read;
}

const Json& gpu(nvmlDevice_t device) { return *reinterpret_cast<const Json*>(device); }

/// A counter grows by KEY_per_s from the time at which the file was written.
template <typename Value>
nvmlReturn_t give(nvmlDevice_t device, const std::string& key, Value* value, double scale = 1) {
  if (!gpu(device).contains(key)) return NVML_ERROR_NOT_SUPPORTED;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const double rise =
      gpu(device).value(key + "_per_s", 0.0) * (now.count() - node().at("written").get<double>());
  *value = static_cast<Value>(static_cast<long long>(scale * gpu(device).at(key).get<double>() + rise));
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(const Json& text, char* room, unsigned length) {
  return std::snprintf(room, length, "%s", text.get<std::string>().c_str()) < 0 ? NVML_ERROR_UNKNOWN
                                                                                : NVML_SUCCESS;
}

nvmlReturn_t give_gpu(std::size_t index, nvmlDevice_t* device) {
  if (index >= node().at("gpus").size()) return NVML_ERROR_NOT_FOUND;
  *device = reinterpret_cast<nvmlDevice_t>(&node().at("gpus").at(index));
  return NVML_SUCCESS;
}

nvmlReturn_t give_address(nvmlDevice_t device, unsigned bus, nvmlPciInfo_t* pci) {
  pci->domain = gpu(device).value("pci_domain", 0U);
  pci->bus = bus;
  pci->device = 0;
  return std::snprintf(pci->busId, sizeof pci->busId, "%08X:%02X:00.0", pci->domain, bus) < 0
             ? NVML_ERROR_UNKNOWN
             : NVML_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }
const char* nvmlErrorString(nvmlReturn_t /*code*/) { return "Unknown Error"; }

nvmlReturn_t nvmlSystemGetDriverVersion(char* room, unsigned length) {
  return give_text(node().at("driver_version"), room, length);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  const std::string name = uuid;
  return give_gpu(std::stoul(name.substr(name.rfind('-') + 1)), device);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char* room, unsigned length) {
  return give_text(gpu(device).at("vbios_version"), room, length);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char* room, unsigned length) {
  if (!gpu(device).contains("serial")) return NVML_ERROR_NOT_SUPPORTED;
  return give_text(gpu(device).at("serial"), room, length);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  give_address(device, gpu(device).value("pci_bus", 0U), pci);
  return give(device, "pci_device_id", &pci->pciDeviceId);
}

#define GIVES(function, key, scale) \
  nvmlReturn_t function(nvmlDevice_t device, unsigned* value) { return give(device, key, value, scale); }
GIVES(nvmlDeviceGetEnforcedPowerLimit, "current_power_limit", 1000)
GIVES(nvmlDeviceGetCurrPcieLinkGeneration, "current_link_gen", 1)
GIVES(nvmlDeviceGetCurrPcieLinkWidth, "current_link_width", 1)
GIVES(nvmlDeviceGetMaxPcieLinkGeneration, "max_link_gen", 1)
GIVES(nvmlDeviceGetMaxPcieLinkWidth, "max_link_width", 1)
GIVES(nvmlDeviceGetPcieReplayCounter, "replay_counter", 1)

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* value) {
  return give(device, "gpu_temp", value);
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t* margin) {
  return give(device, "gpu_temp_tlimit", &margin->marginTemperature);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t kind,
                                               unsigned* value) {
  return give(device, kind == NVML_TEMPERATURE_THRESHOLD_GPU_MAX ? "gpu_temp_max_gpu_threshold" : "", value);
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t* mode) {
  return give(device, "persistence_mode", mode);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t* now,
                                  nvmlEnableState_t* /*pending*/) {
  return give(device, "current_ecc", now);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* now, unsigned* /*pending*/) {
  return give(device, "current_mig", now);
}

nvmlReturn_t nvmlDeviceGetC2cModeInfoV(nvmlDevice_t device, nvmlC2cModeInfo_v1_t* mode) {
  return give(device, "c2c_mode", &mode->isC2cEnabled);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t /*counter*/, unsigned long long* count) {
  return give(device, type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "dram_correctable" : "dram_uncorrectable",
              count);
}

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t device, nvmlMemoryErrorType_t /*type*/,
                                             nvmlEccCounterType_t /*counter*/, nvmlMemoryLocation_t place,
                                             unsigned long long* count) {
  return give(device, place == NVML_MEMORY_LOCATION_SRAM ? "sram_correctable" : "", count);
}

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t* status) {
  return give(device, "sram_threshold_exceeded", &status->bThresholdExceeded);
}

nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t device, nvmlRepairStatus_t* status) {
  return give(device, "channel_repair_pending", &status->bChannelRepairPending);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
  give(device, "remapped_row_unc", uncorrected);
  give(device, "remapped_row_pending", pending);
  give(device, "remapped_row_failure", failed);
  return give(device, "remapped_row_corr", corrected);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  *reasons = gpu(device).value("hw_thermal_slowdown", 0) != 0 ? nvmlClocksThrottleReasonHwThermalSlowdown
                                                              : nvmlClocksEventReasonGpuIdle;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* /*list*/) {
  *count = gpu(device).value("processes", 0U);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* state) {
  if (link >= gpu(device).value("nvlinks", 0U)) return NVML_ERROR_INVALID_ARGUMENT;
  *state = link < gpu(device).value("nvlinks_down", 0U) ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned /*link*/,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  *type = gpu(device).contains("no_switch") ? NVML_NVLINK_DEVICE_TYPE_GPU : NVML_NVLINK_DEVICE_TYPE_SWITCH;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  // Blackwell has the second three in place of the first.
  static const std::map<unsigned, std::string> keys{
      {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY, "dl_recovery"},
      {NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY, "dl_replay"},
      {NVML_FI_DEV_NVLINK_ERROR_DL_CRC, "dl_crc"},
      {NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, "recovery_events"},
      {NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, "symbol_errors"},
      {NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS, "effective_errors"},
      {NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, "effective_ber"},
      {NVML_FI_DEV_NVLINK_COUNT_SYMBOL_BER, "symbol_ber"},
      {NVML_FI_DEV_MEMORY_TEMP, "memory_temp"},
      {NVML_FI_DEV_NVLINK_GET_SPEED, "nvlink_mb_s"},
      {NVML_FI_DEV_NVLINK_LINK_COUNT, "nvlinks"},
      {NVML_FI_DEV_GET_GPU_RECOVERY_ACTION, "gpu_recovery_action"}};
  for (nvmlFieldValue_t& field : std::span(fields, static_cast<std::size_t>(count))) {
    field.valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field.nvmlReturn =
        give(device, keys.contains(field.fieldId) ? keys.at(field.fieldId) : "", &field.value.ullVal);
    if (field.fieldId != NVML_FI_DEV_NVLINK_GET_STATE) continue;
    nvmlEnableState_t state = NVML_FEATURE_DISABLED;
    field.nvmlReturn = nvmlDeviceGetNvLinkState(device, field.scopeId, &state);
    field.value.ullVal = state;
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* info) {
  info->status = NVML_SUCCESS;
  give(device, "fabric_state", &info->state);
  give(device, "cliqueId", &info->cliqueId);
  give(device, "health_mask", &info->healthMask);
  std::ranges::copy(gpu(device).value("clusterUuid", std::vector<unsigned char>(sizeof info->clusterUuid)),
                    std::begin(info->clusterUuid));
  return NVML_SUCCESS;
}

// The rest is for NCCL, which also looks some functions up by names that the header no longer declares.
extern "C" {
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(node().at("gpus").size());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  return give_gpu(index, device);
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char* address, nvmlDevice_t* device) {
  const std::string text = address;
  const unsigned long bus = std::stoul(text.substr(text.find(':') + 1), nullptr, 16);
  std::size_t index = 0;
  while (give_gpu(index, device) == NVML_SUCCESS && gpu(*device).at("pci_bus") != bus) ++index;
  return give_gpu(index, device);
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) {
  *index = static_cast<unsigned>(&gpu(device) - &node().at("gpus").front());
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  *minor = gpu(device).value("compute_capability", 0) % 10;
  return give(device, "compute_capability", major, 0.1);
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t /*device*/, nvmlDevice_t /*peer*/,
                                    nvmlGpuP2PCapsIndex_t /*use*/, nvmlGpuP2PStatus_t* status) {
  *status = NVML_P2P_STATUS_OK;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkCapability(nvmlDevice_t device, unsigned link, nvmlNvLinkCapability_t /*use*/,
                                           unsigned* has) {
  *has = link < gpu(device).value("nvlinks", 0U) ? 1 : 0;
  return NVML_SUCCESS;
}

/// NCCL takes a far end that is not in sysfs for an NVSwitch.
nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* pci) {
  return give_address(device, 0xf0 + link % 4, pci);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
