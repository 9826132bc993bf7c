#include <fmt/ranges.h>

#include <cmath>
#include <span>

#include "lib/device/nvml/nvml_call.h"

namespace shakedown {

namespace {

/// Blackwell has these in place of the older counters. They go by number, since older headers lack their
/// names.
enum BlackwellField : unsigned {
  recoveries_succeeded = 213,
  recoveries_failed = 214,
  recoveries_in_all = 215,
  effective_errors = 219,
  effective_error_rate = 220,
  symbol_errors = 221,
  symbol_error_rate = 222,
};

/// Bits 8 to 11 are a factor, and the lowest eight a negative power of ten.
double unpacked_rate(double packed) {
  if (std::isnan(packed)) return unknown;
  const auto bits = static_cast<unsigned>(packed);
  return ((bits >> 8U) & 0xfU) * std::pow(10.0, -static_cast<double>(bits & 0xffU));
}

NvLink read_nvlink(nvmlDevice_t device, unsigned number, bool active) {
  const auto field = [&](unsigned id) { return nvml_field(device, id, number); };
  const auto or_else = [](double first, double second) { return std::isnan(first) ? second : first; };
  NvLink link{static_cast<int>(number), active};
  link.gb_s =
      or_else(field(NVML_FI_DEV_NVLINK_GET_SPEED), nvml_field(device, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON)) /
      1000;
  link.recoveries = field(NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY);
  link.replays = field(NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY);
  link.crc_errors = field(NVML_FI_DEV_NVLINK_ERROR_DL_CRC);
  if (std::isnan(link.recoveries)) {
    link.recoveries =
        or_else(field(recoveries_in_all), field(recoveries_succeeded) + field(recoveries_failed));
    link.symbol_errors = field(symbol_errors);
    link.effective_errors = field(effective_errors);
    link.error_rate = unpacked_rate(field(effective_error_rate));
    link.symbol_error_rate = unpacked_rate(field(symbol_error_rate));
  }
  nvmlIntNvLinkDeviceType_t far_end = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
  if (SHAKEDOWN_NVML(nvmlDeviceGetNvLinkRemoteDeviceType).status(device, number, &far_end) == NVML_SUCCESS &&
      far_end != NVML_NVLINK_DEVICE_TYPE_UNKNOWN) {
    link.to_a_switch = far_end == NVML_NVLINK_DEVICE_TYPE_SWITCH;
  }
  return link;
}

/// The mask has two bits for each of the first four, where 1 is true, and then four for a wrong
/// configuration.
[[maybe_unused]] Strings ailments_in(unsigned mask) {
  const std::array meanings{
      stored_text("its bandwidth to the fabric is degraded"), stored_text("its routes are being recovered"),
      stored_text("a route is unhealthy"), stored_text("it is recovering from an access timeout")};
  Strings ailments;
  for (const std::string& meaning : meanings) {
    if ((mask & 3U) == 1) ailments.push_back(meaning);
    mask >>= 2U;
  }
  if ((mask & 0xfU) > 1)
    ailments.push_back(stored_text("the fabric is wrongly configured (code {})", mask & 0xfU));
  return ailments;
}

template <typename Info>
std::optional<FabricState> state_of(const Info& info, Strings ailments) {
  if (info.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) return std::nullopt;
  if (info.state != NVML_GPU_FABRIC_STATE_COMPLETED)
    return FabricState{{stored_text("it has not joined the fabric; is nvidia-fabricmanager running?")}};
  if (info.status != NVML_SUCCESS) {
    return FabricState{
        {stored_text("joining the fabric failed with NVML status {}", static_cast<int>(info.status))},
        ailments};
  }
  FabricState state{{}, std::move(ailments)};
#ifdef nvmlGpuFabricInfo_v2
  // A host whose switches serve it alone has joined too, with a UUID of zeros.
  const std::span<const unsigned char> uuid(info.clusterUuid);
  if (std::ranges::any_of(uuid, [](unsigned char byte) { return byte != 0; })) {
    state.domain = fmt::format("{:02x}", fmt::join(uuid, ""));
    state.clique = info.cliqueId;
  }
#endif
  return state;
}

}  // namespace

std::vector<NvLink> read_nvlinks(nvmlDevice_t device) {
  std::vector<NvLink> links;
  for (unsigned number = 0; number < NVML_NVLINK_MAX_LINKS; ++number) {
    nvmlEnableState_t state = NVML_FEATURE_DISABLED;
    // A number beyond its last link is an invalid argument.
    if (SHAKEDOWN_NVML(nvmlDeviceGetNvLinkState).status(device, number, &state) == NVML_SUCCESS)
      links.push_back(read_nvlink(device, number, state == NVML_FEATURE_ENABLED));
  }
  return links;
}

std::optional<FabricState> read_fabric(nvmlDevice_t device) {
#ifdef nvmlGpuFabricInfo_v3
  if (nvmlGpuFabricInfoV_t info{.version = nvmlGpuFabricInfo_v3};
      SHAKEDOWN_NVML(nvmlDeviceGetGpuFabricInfoV)(device, &info)) {
    Strings ailments = ailments_in(info.healthMask);
    if (ailments.empty() && info.healthSummary > NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY)
      ailments.push_back(stored_text("the fabric calls it unhealthy, or of limited capacity"));
    return state_of(info, ailments);
  }
#endif
#ifdef nvmlGpuFabricInfo_v2
  if (nvmlGpuFabricInfoV_t info{.version = nvmlGpuFabricInfo_v2};
      SHAKEDOWN_NVML(nvmlDeviceGetGpuFabricInfoV)(device, &info))
    return state_of(info, ailments_in(info.healthMask));
#endif
  nvmlGpuFabricInfo_t info{};
  return SHAKEDOWN_NVML(nvmlDeviceGetGpuFabricInfo)(device, &info) ? state_of(info, {}) : std::nullopt;
}

}  // namespace shakedown
