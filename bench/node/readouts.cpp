#include "bench/node/readouts.h"

#include <sys/klog.h>

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/core/process/command.h"
#include "lib/core/process/environment.h"
#include "lib/model/dcgm.h"

namespace shakedown {

namespace {

/// A sensor that this GPU lacks is a skip, and never a zero.
void put_gauge(const ItemJob& item, const std::string& series, double value, const std::string& if_any = "") {
  if (std::isnan(value)) return item.recorder.data()["unsupported"].push_back(series);
  item.recorder.put(series, value);
  if (value > 0 && !if_any.empty()) item.recorder.describe(series, if_any);
}

std::optional<std::string> read_kernel_log() {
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

double count_other_processes(const Sensors& sensors) {
  // This worker has no context, but the one before it may take a moment to let go of its own.
  for (const Stopwatch waited; sensors.read(Gauge::processes) > 0 && waited.seconds() < 3;) {
    sleep_seconds(0.1);
  }
  return sensors.read(Gauge::processes);
}

}  // namespace

Strings hardware_xids(std::string_view kernel_log, const std::string& pci_bus_id) {
  // Graphics engine exceptions, page faults, and channels that were stopped or cleaned up.
  const Strings from_programs{"13", "31", "43", "45"};
  const std::string start = "nvrm: xid (pci:" + lower(pci_bus_id.substr(0, pci_bus_id.find('.')));
  Strings xids;
  for (const std::string& line : split(lower(kernel_log), "\n")) {
    const std::size_t at = line.find(start);
    const std::size_t end = line.find("):", at);
    if (end == std::string::npos) continue;
    const Strings words = split(line.substr(end + 2), " ,");
    if (!words.empty() && !has(from_programs, words[0])) add_once(xids, "Xid " + words[0]);
  }
  return xids;
}

void read_info(const ItemJob& item) {
  item.recorder.put("gpu_identity", 0);
  Json& identity = item.recorder.data()["gpu_identity"];
  identity["model"] = item.job.own.at("model");
  for (const char* what : {"pci_id", "vbios", "driver"}) identity[what] = item.sensors->identity(what);
  item.recorder.put("gpu_memory", item.job.own.at("memory_bytes").get<double>() / gib);
  item.recorder.put("power_limit", item.read(Gauge::power_limit_w));
}

void read_health(const ItemJob& item) {
  using enum Gauge;
  put_gauge(item, "ecc_disabled", 1 - item.read(ecc_enabled), "ECC is switched off");
  put_gauge(item, "ecc_uncorrected", item.read(ecc_uncorrected));
  put_gauge(item, "ecc_corrected", item.read(ecc_corrected));
  put_gauge(item, "remap_faults", item.read(remap_pending) + item.read(remap_failed),
            item.read(remap_failed) > 0 ? "remapping a row of memory has failed"
                                        : "a row of memory waits to be remapped, which takes a reset");
  put_gauge(item, "remapped_rows", item.read(remapped_rows));
  put_gauge(item, "pcie_replays", item.read(pcie_replays));
  item.recorder.put("temperature", item.read(temperature_c));
  if (const std::optional<Throttling> throttling = item.sensors->throttling()) {
    item.recorder.put_count("throttled", throttling->slowdowns);
  } else {
    put_gauge(item, "throttled", unknown);
  }
  put_gauge(item, "persistence_off", 1 - item.read(persistent), "persistence mode is off");
  put_gauge(item, "mig_enabled", item.read(mig_enabled),
            "MIG is on, so only a part of the GPU can be tested");
  put_gauge(item, "other_processes", count_other_processes(*item.sensors),
            "another process is using the GPU");
  if (const std::optional<std::string> log = read_kernel_log()) {
    item.recorder.put_count("xid_logged", hardware_xids(*log, item.job.own.at("pci_bus_id")));
  } else {
    put_gauge(item, "xid_logged", unknown);
  }
}

void read_nvlinks(const ItemJob& item) {
  const std::vector<NvLink> links = item.sensors->nvlinks();
  Strings down;
  double slowest_gb_s = unknown;
  const auto total = [&](double NvLink::*counter) {
    double sum = unknown;
    for (const NvLink& link : links) sum = std::fmax(sum, std::fmax(sum, 0) + link.*counter);
    return sum;
  };
  for (const NvLink& link : links) {
    item.recorder.data()["nvlink_active"]["links"].push_back(
        {link.number, link.active, link.gb_s, link.recoveries, link.replays, link.crc_errors});
    if (!link.active) {
      down.push_back(std::to_string(link.number));
      continue;
    }
    slowest_gb_s = std::fmin(slowest_gb_s, link.gb_s);
  }
  item.recorder.put("nvlink_active", static_cast<double>(links.size() - down.size()));
  if (!down.empty()) item.recorder.describe("nvlink_active", "these links are down: " + join(down));
  put_gauge(item, "nvlink_speed", slowest_gb_s);
  put_gauge(item, "nvlink_errors", total(&NvLink::recoveries), "a link has had to be trained again");
  put_gauge(item, "nvlink_replays", total(&NvLink::replays));
  put_gauge(item, "nvlink_crc_errors", total(&NvLink::crc_errors));
  if (const std::optional<Strings> faults = item.sensors->fabric_faults()) {
    item.recorder.put_count("fabric_faults", *faults);
  } else {
    put_gauge(item, "fabric_faults", unknown);
  }
}

void run_dcgm(const ItemJob& item) {
  if (!find_program("dcgmi")) return item.recorder.skip("dcgm", "dcgmi is not on the PATH");
  item.context.begin_step("running dcgmi diag");
  Command command(fmt::format("exec dcgmi diag -r {} -j", item.settings.dcgm_level), process_environment());
  std::string output;
  std::optional<std::string> fate;
  for (const Stopwatch running; !fate; sleep_seconds(0.05)) {
    if (running.seconds() > item.settings.dcgm_timeout_s) {
      throw Error("dcgmi did not end within {}", format_duration(item.settings.dcgm_timeout_s));
    }
    fate = command.process().fate();
    if (output.size() < 16 * mib) output += command.read();
  }
  fmt::print("{}", output);  // Into the evidence folder.

  if (!contains(output, "{") && contains(lower(output), "unable to establish a connection")) {
    return item.recorder.skip("dcgm",
                              "DCGM's host engine is not running; start nvidia-dcgm or nv-hostengine");
  }
  item.recorder.put("dcgm_level", item.settings.dcgm_level);
  try {
    std::vector<DcgmResult> results = parse_dcgm(output);
    std::size_t room = 8 * kib;
    for (DcgmResult& result : results) {
      result.message.resize(std::min({result.message.size(), Recorder::max_text_bytes, room}));
      room -= result.message.size();
      if (result.status == "fail") {
        item.recorder.fault("dcgm_results", fmt::format("DCGM's test {} failed", result.test));
      }
      if (result.status == "skip" && !contains(lower(result.test), "eud")) {
        item.recorder.skip("dcgm_results", "DCGM skipped its test " + result.test);
      }
    }
    item.recorder.data()["dcgm_results"] = results;
    const bool failed = std::any_of(results.begin(), results.end(),
                                    [](const DcgmResult& result) { return result.status == "fail"; });
    if (!failed && !command.process().succeeded()) throw Error("dcgmi {}, though it shows no failure", *fate);
  } catch (const Error& error) {
    item.recorder.data()["dcgm_error"] = std::string(error.what()).substr(0, Recorder::max_text_bytes);
    item.recorder.skip("dcgm_error", error.what());
  }
}

}  // namespace shakedown
