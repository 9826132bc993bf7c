#include "test/cpu_worker/stand_in_node.h"

#include <csignal>

#include "bench/node/host/host.h"
#include "bench/node/node.h"
#include "lib/core/clock.h"
#include "lib/core/files/file.h"
#include "lib/core/process/process.h"
#include "lib/device/devices.h"
#include "lib/model/metric.h"
#include "test/support/healthy_figures.h"

namespace shakedown {

namespace {

bool is_planted(const std::string& what, const std::string& uuid) {
  return process_environment()["FAULT"] == what + "@" + uuid.substr(uuid.rfind('-') + 1);
}

class StandInSensors final : public Sensors {
 public:
  explicit StandInSensors(std::string uuid) : uuid_(std::move(uuid)) {}

  [[nodiscard]] double read(Gauge gauge) const override {
    if (gauge == Gauge::ecc_uncorrected) return is_planted("ecc", uuid_) ? 2 : 0;

    if (gauge == Gauge::processes) return process_environment().contains("OTHER_JOB") ? 1 : 0;
    if (gauge == Gauge::pcie_replays) return unknown;
    const std::map<Gauge, double> others{{Gauge::temperature_c, 35},
                                         {Gauge::power_limit_w, 700},
                                         {Gauge::ecc_enabled, 1},
                                         {Gauge::persistent, 1}};
    return others.contains(gauge) ? others.at(gauge) : 0;
  }
  [[nodiscard]] std::optional<Throttling> throttling() const override { return Throttling{}; }
  [[nodiscard]] GpuIdentity identity() const override { return {"10de:2330", "1.0", "1.0"}; }
  [[nodiscard]] std::vector<NvLink> nvlinks() const override {
    std::vector<NvLink> links(18);
    for (int link = 0; link < 18; ++link) {
      links[static_cast<std::size_t>(link)] = {link, link != 11 || !is_planted("nvlink", uuid_), 26.562};
    }
    return links;
  }
  [[nodiscard]] std::optional<FabricState> fabric() const override { return FabricState{}; }
  std::optional<std::vector<int>> take_xids() override {
    return is_planted("xid", uuid_) ? std::vector{94} : std::vector<int>{};
  }

 private:
  std::string uuid_;
};

Json described_node() { return parse_json(read_system_file(process_environment()["NVML_NODE"]).value()); }

void find_described_gpus(Host& host) {
  const Json node = described_node();
  if (node.contains("cuda_error"))
    throw Error("cudaGetDeviceCount failed: {}", node.at("cuda_error").get<std::string>());
  for (const Json& gpu : node.at("gpus")) {
    const std::size_t index = host.gpus.size();
    host.gpus.push_back({fmt::format("GPU-{}-{}", host_name(), index), gpu.at("product_name"),
                         fmt::format("ffff:{:02x}:00.0", index),
                         fmt::format("10de:{:04x}", gpu.at("pci_device_id").get<unsigned>() >> 16U), "",
                         gpu.at("total").get<std::uint64_t>() * mib});
  }
  add_sensor_facts(host, open_nvml);
}

/// Only the two loads of the items info and nvlink.
void load_described_gpu(const CheckJob& item, GpuLoad /*real*/) {
  if (item.job.test == "pcie") {
    item.recorder.put("pcie_generation", item.read(Gauge::pcie_generation));
    item.recorder.put("pcie_width", item.read(Gauge::pcie_width));
  } else {
    item.recorder.put("peer_bandwidth", described_node().at("peer_gb_s"));
    item.recorder.put("peer_errors", 0);
  }
}

/// WRONG_HASHES is such as "n1-2=a n2-0=a": those GPUs get that result of one computation.
void play_hashes_back(const CheckJob& item) {
  std::string hash = "0";
  for (const std::string& planted : split(process_environment()["WRONG_HASHES"], " ")) {
    const Strings sides = split(planted, "=");
    if (item.job.gpu_uuid.ends_with(sides.at(0))) hash = sides.at(1);
  }
  item.recorder.put("corruption_duration", item.job.parameters.at("corruption_s"));
  item.recorder.put_wrong("corruption_errors", is_planted("wrong:corruption", item.job.gpu_uuid) ? 1 : 0);
  put_hashes(item, "stand-in " + process_environment()["CUBLAS_VERSION"],
             "product bf16=0\nproduct fp32=" + hash);
}

void play_load_back(const CheckJob& item, GpuLoad /*real*/) {
  if (item.job.test == "corruption") return play_hashes_back(item);
  if (item.job.test == "stress") {
    item.recorder.put("tflops", healthy_figure("stress_tflops"));
    if (is_planted("wrong:stress", item.job.gpu_uuid)) item.recorder.put_wrong("stress_errors", 3);
    item.context.store();
  }
  if (is_planted("crash:" + item.job.test, item.job.gpu_uuid)) static_cast<void>(std::raise(SIGSEGV));
  if (is_planted("hang:" + item.job.test, item.job.gpu_uuid)) sleep_seconds(600);
  for (const std::string& series : item.job.series) {
    if (Test(series).is(Scope::node)) item.recorder.put(series, healthy_figure(series));
  }
}

/// The figures that the root folder has in files of their names, or else a healthy server's.
void play_cpu_load_back(const CheckJob& item, GpuLoad /*real*/) {
  for (const std::string& series : item.job.series) {
    const std::optional<std::string> given = read_system_file(item.devices.root / series);
    item.put_parts(series, PartReadings{{.part = "NUMA 0",
                                         .value = given ? std::stod(*given) : healthy_figure(series),
                                         .kind = kind_of_host(item)}});
  }
}

}  // namespace

Devices stand_in_node(GpuFinder find_gpus) {
  // With no made-up tree, the host shows nothing. This machine's own would make the tests depend on it.
  const Path root =
      Path(process_environment().try_emplace("FAKE_ROOTS", "/nonexistent").first->second) / host_name();
  if (process_environment().contains("NVML_NODE"))
    return {find_described_gpus, open_nvml, load_described_gpu, root, play_cpu_load_back};
  return {find_gpus, [](const std::string& uuid) { return std::make_unique<StandInSensors>(uuid); },
          play_load_back, root, play_cpu_load_back};
}

}  // namespace shakedown
