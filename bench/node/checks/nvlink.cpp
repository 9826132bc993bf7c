#include "bench/node/node.h"

#ifdef SHAKEDOWN_CUDA
#include "bench/node/cuda/memory_bench.h"
#endif

namespace shakedown {

namespace {

#ifdef SHAKEDOWN_CUDA
/// One GPU's part in the peer matrix.
struct Peer {
  int device = 0;
  MemoryBench bench;
  DeviceMemory source = allocate_on_gpu(transfer_bytes);
  DeviceMemory destination = allocate_on_gpu(transfer_bytes);

  void select() const { check_cuda(cudaSetDevice(device), "cudaSetDevice"); }
};

/// False if copies between the two must go through the host.
bool open_peer_access(const Peer& from, const Peer& to) {
  from.select();
  if (from.device == to.device) return true;  // Only in a rehearsal.
  int possible = 0;
  check_cuda(cudaDeviceCanAccessPeer(&possible, from.device, to.device), "cudaDeviceCanAccessPeer");
  if (possible != 0) check_cuda(cudaDeviceEnablePeerAccess(to.device, 0), "cudaDeviceEnablePeerAccess");
  return possible != 0;
}

void check_pair(const CheckJob& item, Peer& from, Peer& to, const Sample& pair) {
  const MemoryPattern pattern = pattern_for(item, static_cast<std::size_t>(pair.device));
  to.select();
  to.bench.write(to.destination.get(), transfer_bytes, pattern.opposite());
  check_cuda(cudaStreamSynchronize(to.bench.stream()), "writing memory");
  from.select();
  from.bench.write(from.source.get(), transfer_bytes, pattern);
  item.recorder.put(
      "peer_bandwidth",
      from.bench.gb_s(transfer_bytes, 4,
                      [&] { from.bench.copy(to.destination.get(), from.source.get(), transfer_bytes); }),
      pair);
  to.select();
  to.bench.read(to.destination.get(), transfer_bytes, pattern);
  item.recorder.put_wrong("peer_errors", to.bench.take_wrong(), pair);
}

/// From one process, each ordered pair of the host's GPUs in turn.
void check_peers(const CheckJob& item) {
  std::vector<Peer> peers;
  const Strings& uuids = item.gpu.peers;
  if (!std::ranges::all_of(uuids, is_visible)) {
    return item.recorder.skip(
        "peers",
        stored_text("the ranks cannot see each other's GPUs; use --gpus-per-node, not --gpus-per-task"));
  }
  for (const std::string& uuid : uuids) peers.push_back({select_gpu(uuid)});
  for (std::size_t from = 0; from < peers.size(); ++from) {
    for (std::size_t to = 0; to < peers.size(); ++to) {
      if (from == to) continue;
      item.context.begin_step(stored_text("copying from GPU {} to GPU {}", from, to));
      if (!open_peer_access(peers[from], peers[to])) {
        item.recorder.describe("peer_bandwidth",
                               stored_text("GPU {} has no peer access to GPU {}", from, to));
      }
      check_pair(item, peers[from], peers[to],
                 {.bytes = transfer_bytes,
                  .device = static_cast<std::int32_t>(from),
                  .peer = static_cast<std::int32_t>(to)});
    }
  }
}
#endif

constexpr const char* peers_case = "peers";

void plan_nvlink(CheckPlanner& planner, const NodeSweep& sweep) {
  // Read before the copies and again after the last item, so that the rise takes in all their traffic.
  Strings series{"nvlink_active",           "nvlink_speed",
                 "nvlink_recoveries",       "nvlink_replays",
                 "nvlink_crc_errors",       "nvlink_error_rate",
                 "fabric_faults",           "fabric_health",
                 "nvlink_symbol_errors",    "nvlink_effective_errors",
                 "nvlink_symbol_error_rate"};
  if (!planner.afterwards && std::ssize(nvlink_domains(planner.cluster)) < planner.cluster.host_count())
    series.emplace_back("imex_faults");
  planner.add(RankChoice::each_gpu, 1, series);
  if (planner.afterwards || sweep.brief) return;
  const auto most = static_cast<std::size_t>(most_gpus(planner.cluster));
  planner
      .add(RankChoice::first_rank, gpus_in_use(planner.cluster), {"peer_bandwidth", "peer_errors"},
           peers_case)
      .points = 2 * most * most;
}

void read_fabric_state(const CheckJob& item, std::size_t links) {
  const std::optional<FabricState> fabric = item.sensors->fabric();
  item.put_faults("fabric_faults", fabric ? std::optional(fabric->faults) : std::nullopt);
  item.put_faults("fabric_health", fabric ? std::optional(fabric->ailments) : std::nullopt);
  item.put_own_bound("nvlink_active", static_cast<double>(links));
  if (fabric) item.recorder.data()["nvlink_active"]["switched"] = 1;
  if (item.job.position == 0 && has(item.job.series, "imex_faults")) {
    item.put_faults("imex_faults",
                    fabric && !fabric->domain.empty() ? std::optional(imex_faults()) : std::nullopt);
  }
}

void measure_nvlink(const CheckJob& item) {
  if (item.job.test == peers_case) return item.load(SHAKEDOWN_IF_CUDA(check_peers));
  if (!item.has_sensors()) return;
  const std::vector<NvLink> links = item.sensors->nvlinks();
  Strings down;
  double slowest_gb_s = unknown;
  double error_rate = unknown;
  double symbol_error_rate = unknown;
  const auto total = [&](double NvLink::*counter) {
    double sum = unknown;
    for (const NvLink& link : links) sum = std::fmax(sum, std::fmax(sum, 0) + link.*counter);
    return sum;
  };
  for (const NvLink& link : links) {
    item.recorder.data()["nvlink_active"]["links"].push_back({link.number, link.active, link.gb_s,
                                                              link.recoveries, link.replays, link.crc_errors,
                                                              link.symbol_errors, link.effective_errors});
    if (!link.active) {
      down.push_back(std::to_string(link.number));
      continue;
    }
    slowest_gb_s = std::fmin(slowest_gb_s, link.gb_s);
    error_rate = std::fmax(error_rate, link.error_rate);
    symbol_error_rate = std::fmax(symbol_error_rate, link.symbol_error_rate);
  }
  item.recorder.put("nvlink_active", static_cast<double>(links.size() - down.size()));
  if (!down.empty())
    item.recorder.describe("nvlink_active", stored_text("these links are down: {}", join(down)));
  item.put_gauge("nvlink_speed", slowest_gb_s);
  item.put_gauge("nvlink_recoveries", total(&NvLink::recoveries));
  item.put_gauge("nvlink_replays", total(&NvLink::replays));
  item.put_gauge("nvlink_crc_errors", total(&NvLink::crc_errors));
  item.put_gauge("nvlink_symbol_errors", total(&NvLink::symbol_errors));
  item.put_gauge("nvlink_effective_errors", total(&NvLink::effective_errors));
  item.put_gauge("nvlink_error_rate", error_rate);
  item.put_gauge("nvlink_symbol_error_rate", symbol_error_rate);
  read_fabric_state(item, links.size());
}

Check nvlink_check(const NodeSweep& sweep) {
  return {.name = "nvlink",
          .metrics = built_in_metrics,
          .obstacle = without_two_gpus,
          .plan = [&](CheckPlanner& planner) { plan_nvlink(planner, sweep); },
          .measure = measure_nvlink,
          .headlines = {"peer_bandwidth"},
          .repeats_at_end = true};
}

const Registration nvlink_item(40, nvlink_check);

}  // namespace

}  // namespace shakedown
