#include "bench/node/node.h"

#ifdef SHAKEDOWN_CUDA
#include "bench/node/cuda/memory_bench.h"
#endif

namespace shakedown {

namespace {

#ifdef SHAKEDOWN_CUDA
/// An idle link drops to the first generation, so it is read while data crosses it.
void check_pcie_link(const CheckJob& item) {
  const MemoryBench bench;
  const PinnedMemory host = allocate_pinned(64 * mib);
  const DeviceMemory device = allocate_on_gpu(64 * mib);
  bench.write(device.get(), 64 * mib, {});
  double generation = unknown;
  double width = unknown;
  for (int look = 0; look < 5; ++look) {
    seconds_each(
        bench.stream(), 30, [&] { bench.copy(host.get(), device.get(), 64 * mib); },
        [&] {
          generation = std::fmax(generation, item.read(Gauge::pcie_generation));
          width = std::fmax(width, item.read(Gauge::pcie_width));
        });
  }
  item.recorder.put("pcie_generation", generation);
  item.recorder.put("pcie_width", width);
}
#endif

constexpr const char* pcie_case = "pcie";

void plan_info(CheckPlanner& planner) {
  planner.add(RankChoice::each_gpu, 1, {"gpu_identity", "gpu_memory", "power_limit"});
  planner.add(RankChoice::each_gpu, 2, {"pcie_generation", "pcie_width"}, pcie_case);
}

void read_info(const CheckJob& item) {
  if (!item.has_sensors()) return;
  if (item.job.test == pcie_case) {
    // Beside a Grace, a link of one lane only manages the GPU, and the data takes NVLink-C2C.
    if (!(item.read(Gauge::chip_to_chip) > 0 && item.read(Gauge::pcie_width) == 1)) {
      item.put_own_bound("pcie_generation", item.read(Gauge::pcie_most_generation));
      item.put_own_bound("pcie_width", item.read(Gauge::pcie_most_width));
    }
    return item.load(SHAKEDOWN_IF_CUDA(check_pcie_link));
  }
  item.recorder.put("gpu_identity", 0);
  const auto [pci_id, vbios, driver, serial] = item.sensors->identity();
  item.recorder.data()["gpu_identity"] = {
      {"model", item.gpu.model}, {"pci_id", pci_id}, {"vbios", vbios}, {"driver", driver}};
  item.recorder.put("gpu_memory", static_cast<double>(item.gpu.memory_bytes) / gib);
  item.recorder.put("power_limit", item.read(Gauge::power_limit_w));
}

Check info_check(const NodeSweep& /*sweep*/) {
  return {.name = "info",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = plan_info,
          .measure = read_info};
}

const Registration info_item(10, info_check);

}  // namespace

}  // namespace shakedown
