#include <sys/klog.h>

#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/model/xid.h"

namespace shakedown {

namespace {

double count_other_processes(const Sensors& sensors) {
  // This worker has no context, but the one before it may take a moment to let go of its own.
  for (const Stopwatch waited; sensors.read(Gauge::processes) > 0 && waited.seconds() < 3;) {
    sleep_seconds(0.1);
  }
  return sensors.read(Gauge::processes);
}

/// A slowdown that lasts for one look is the stress's to weigh.
std::optional<Strings> lasting_slowdowns(const Sensors& sensors) {
  std::optional<Throttling> throttling = sensors.throttling();
  for (int look = 0; look < 4 && throttling && !throttling->slowdowns.empty(); ++look) {
    sleep_seconds(0.25);
    throttling = sensors.throttling();
  }
  return throttling ? std::optional(throttling->slowdowns) : std::nullopt;
}

void plan_health(CheckPlanner& planner) {
  planner.add(RankChoice::each_gpu, 1,
              {"ecc_disabled",       "ecc_uncorrected",   "ecc_corrected",   "ecc_uncorrected_ever",
               "sram_threshold",     "repair_pending",    "recovery_action", "remap_faults",
               "remapped_rows",      "pcie_replays",      "temperature",     "throttled",
               "persistence_off",    "mig_enabled",       "other_processes", "xid_logged",
               "sxid_logged",        "sxid_warnings",     "xid_warnings",    "ecc_corrected_ever",
               "ecc_corrected_sram", "memory_temperature"});
}

void read_kernel_messages(const CheckJob& item) {
  const std::optional<std::string> log = kernel_log_text();
  const LoggedXids xids = logged_xids(log.value_or(""), item.gpu.pci_bus_id);
  item.put_faults("xid_logged", log ? std::optional(xids.faults) : std::nullopt);
  item.put_faults("xid_warnings", log ? std::optional(xids.warnings) : std::nullopt);
  if (!xids.faults.empty()) item.recorder.data()["xid_logged"]["remedy"] = name_of(xids.action);
  if (!xids.unclear.empty()) item.recorder.data()["xid_logged"]["doubt"] = xids.doubt();
  if (item.job.position > 0) return;
  item.put_faults("sxid_logged", log ? std::optional(switch_xids(*log, true)) : std::nullopt);
  item.put_faults("sxid_warnings", log ? std::optional(switch_xids(*log, false)) : std::nullopt);
}

void read_health(const CheckJob& item) {
  using enum Gauge;
  if (!item.has_sensors()) return;
  item.put_gauge("ecc_disabled", 1 - item.read(ecc_enabled), stored_text("ECC is switched off"));
  item.put_gauge("ecc_uncorrected", item.read(ecc_uncorrected));
  item.put_gauge("ecc_corrected", item.read(ecc_corrected));
  item.put_gauge("ecc_corrected_ever", item.read(ecc_corrected_ever));
  item.put_gauge("ecc_corrected_sram", item.read(ecc_corrected_sram));
  item.put_gauge("ecc_uncorrected_ever", item.read(ecc_uncorrected_ever));
  item.put_gauge("sram_threshold", item.read(sram_threshold_exceeded),
                 stored_text("its SRAM has had more uncorrected errors than NVIDIA allows"));
  item.put_gauge(
      "repair_pending", item.read(repair_pending),
      stored_text("a memory channel or a processing cluster waits to be replaced, which takes a reset"));
  const double action = item.read(recovery_action);
  item.put_gauge("recovery_action", action > 0 ? 1 : action,
                 action == 2 ? stored_text("the driver asks for a reboot")
                             : stored_text("the driver asks for the GPU to be drained or reset"));
  item.put_gauge("remap_faults", item.read(remap_pending) + item.read(remap_failed),
                 item.read(remap_failed) > 0
                     ? stored_text("remapping a row of memory has failed")
                     : stored_text("a row of memory waits to be remapped, which takes a reset"));
  item.put_gauge("remapped_rows", item.read(remapped_rows));
  item.put_gauge("pcie_replays", item.read(pcie_replays));
  item.recorder.put("temperature", item.read(temperature_c));
  item.put_own_bound("temperature", item.read(temperature_limit_c));
  item.put_gauge("memory_temperature", item.read(memory_temperature_c));
  item.put_own_bound("memory_temperature", item.read(memory_temperature_limit_c));
  item.put_faults("throttled", lasting_slowdowns(*item.sensors));
  item.put_gauge("persistence_off", 1 - item.read(persistent), stored_text("persistence mode is off"));
  item.put_gauge("mig_enabled", item.read(mig_enabled),
                 stored_text("MIG is on, so only a part of the GPU can be tested"));
  item.put_gauge("other_processes", count_other_processes(*item.sensors),
                 stored_text("another process is using the GPU"));
  read_kernel_messages(item);
}

Check health_check(const NodeSweep& /*sweep*/) {
  return {.name = "health",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = plan_health,
          .measure = read_health,
          .repeats_at_end = true};
}

const Registration health_item(20, health_check);

}  // namespace

std::optional<std::string> kernel_log_text() {
  constexpr int read_all = 3;
  constexpr int buffer_size = 10;
  const int size = ::klogctl(buffer_size, nullptr, 0);
  if (size <= 0) return std::nullopt;
  std::string log(static_cast<std::size_t>(size), '\0');
  const int length = ::klogctl(read_all, log.data(), size);
  if (length < 0) return std::nullopt;
  log.resize(static_cast<std::size_t>(length));
  return log;
}

}  // namespace shakedown
