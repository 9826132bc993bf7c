#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "lib/cluster/cluster.h"
#include "lib/core/owner.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {

enum class Gauge {
  temperature_c,
  /// The highest at which the card says it may operate.
  temperature_limit_c,
  /// The same two for its memory.
  memory_temperature_c,
  memory_temperature_limit_c,
  power_w,
  power_limit_w,
  sm_clock_mhz,
  utilization_percent,
  memory_used_bytes,
  pcie_generation,
  pcie_width,
  /// The most that the card and the machine allow together.
  pcie_most_generation,
  pcie_most_width,
  pcie_replays,
  /// These two count since the driver was loaded.
  ecc_uncorrected,
  ecc_corrected,
  /// These four survive a reboot.
  ecc_uncorrected_ever,
  ecc_corrected_ever,
  ecc_corrected_sram,
  remapped_rows,
  /// What the driver asks for: 0 nothing, 1 a reset, 2 a reboot, 3 and 4 a drain of the GPU's work.
  recovery_action,
  /// Processes that hold a CUDA context.
  processes,
  // 1 or 0.
  ecc_enabled,
  remap_pending,
  remap_failed,
  persistent,
  mig_enabled,
  sram_threshold_exceeded,
  repair_pending,
  /// It reaches its CPU by NVLink-C2C, as beside a Grace.
  chip_to_chip,
};

/// Why the clocks are held down. Idling and the user's own clock settings are not among the reasons.
struct Throttling {
  /// sw_power_cap, which every healthy card shows under full load.
  bool power_cap = false;
  /// Any of hw_slowdown, hw_thermal_slowdown, hw_power_brake and sw_thermal_slowdown.
  Strings slowdowns;
};

struct NvLink {
  int number = 0;
  bool active = false;
  double gb_s = 0;
  /// Each a time the link went down and had to be trained again.
  double recoveries = 0;
  double replays = 0;
  double crc_errors = 0;
  /// Of the bits that error correction could not mend.
  double error_rate = unknown;
  /// Absent if the driver does not say what is at its other end.
  std::optional<bool> to_a_switch;
  /// NVLink 5 has these, with `error_rate`, in place of replays and CRC errors.
  double effective_errors = unknown;
  double symbol_errors = unknown;
  double symbol_error_rate = unknown;
};

/// A GPU's place in a fabric of NVSwitches.
struct FabricState {
  /// Why it has not joined, and what the fabric says is wrong with it.
  Strings faults;
  Strings ailments;
  /// Empty unless the fabric reaches beyond the host.
  std::string domain;
  unsigned clique = 0;
};

struct GpuIdentity {
  /// Such as "10de:2330".
  std::string pci_id;
  std::string vbios;
  std::string driver;
  std::string serial;
};

/// What the driver reports of one GPU. It only reads, and creates no CUDA context. What the GPU does not
/// support is unknown or absent; any other failure throws.
class Sensors : Pinned {
 public:
  virtual ~Sensors() = default;

  [[nodiscard]] virtual double read(Gauge gauge) const = 0;
  [[nodiscard]] virtual std::optional<Throttling> throttling() const = 0;
  [[nodiscard]] virtual GpuIdentity identity() const = 0;
  [[nodiscard]] virtual std::vector<NvLink> nvlinks() const = 0;
  /// Absent if it is in none.
  [[nodiscard]] virtual std::optional<FabricState> fabric() const = 0;
  /// The Xids since the last call, or since it was opened; absent if they cannot be watched.
  virtual std::optional<std::vector<int>> take_xids() = 0;
};

/// Throws, with the reason, if there is no NVML.
using SensorOpener = std::function<std::unique_ptr<Sensors>(const std::string& gpu_uuid)>;

/// Fills in each GPU's serial number, and where its NVLinks lead. A GPU whose sensors fail is left as it is,
/// for node_check to report.
void add_sensor_facts(Host& host, const SensorOpener& open_sensors);

}  // namespace shakedown
