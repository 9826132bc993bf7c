#include "bench/node/cuda/check_kernels.h"
#include "bench/node/cuda/checks.h"
#include "lib/core/statistics.h"
#include "lib/device/cuda/stream_tools.h"

namespace shakedown {

namespace {

constexpr std::uint64_t transfer_bytes = 256 * mib;

/// A stream, with the kernels that fill and check memory.
class MemoryBench {
 public:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  void write(void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant = 1) const {
    check_cuda(launch_write_memory(memory, bytes, pattern, variant, stream()), "writing memory");
  }
  void read(const void* memory, std::uint64_t bytes, MemoryPattern pattern, int variant = 1) const {
    check_cuda(launch_read_memory(memory, bytes, pattern, wrong_.get(), variant, stream()), "reading memory");
  }
  void copy(void* to, const void* from, std::uint64_t bytes) const {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "cudaMemcpyAsync");
  }
  std::uint64_t take_wrong() { return wrong_.take(); }

  /// The median of five timings.
  [[nodiscard]] double gb_s(std::uint64_t bytes, int repeats, const std::function<void()>& enqueue) const {
    std::vector<double> rates(5);
    for (double& rate : rates) {
      rate = static_cast<double>(bytes) / seconds_each(stream(), repeats, enqueue) / 1e9;
    }
    return median(rates);
  }

  /// The variant is chosen by one timing and reported by others, so that the choice does not flatter the
  /// figure.
  [[nodiscard]] double tuned_gb_s(std::uint64_t bytes, const std::function<void(int)>& enqueue) const {
    std::vector<double> seconds;
    for (int variant = 0; variant < memory_kernel_variants; ++variant) {
      seconds.push_back(seconds_each(stream(), 5, [&] { enqueue(variant); }));
    }
    const auto best = static_cast<int>(std::min_element(seconds.begin(), seconds.end()) - seconds.begin());
    return gb_s(bytes, 10, [&] { enqueue(best); });
  }

 private:
  CudaStream stream_ = make_stream();
  WrongCounter wrong_{stream()};
};

struct MemoryState {
  std::size_t free = 0;
  std::size_t total = 0;
};

MemoryState memory_state() {
  MemoryState state;
  check_cuda(cudaMemGetInfo(&state.free, &state.total), "cudaMemGetInfo");
  return state;
}

MemoryPattern pattern_for(const ItemJob& item, std::size_t salt = 0) {
  return {static_cast<std::uint32_t>(item.job.seed + 0x632be5abU * salt)};
}

void time_hbm(const ItemJob& item, MemoryBench& bench, std::uint64_t bytes) {
  item.context.begin_step("timing the GPU's memory");
  const DeviceMemory first = allocate_on_gpu(bytes);
  const DeviceMemory second = allocate_on_gpu(bytes);
  const MemoryPattern pattern = pattern_for(item);
  bench.write(second.get(), bytes, pattern.opposite());
  const auto put = [&](const char* series, std::uint64_t moved, const std::function<void(int)>& enqueue) {
    item.recorder.put(series, bench.tuned_gb_s(moved, enqueue), {.bytes = bytes});
  };
  put("hbm_write", bytes, [&](int variant) { bench.write(first.get(), bytes, pattern, variant); });
  put("hbm_read", bytes, [&](int variant) { bench.read(first.get(), bytes, pattern, variant); });
  put("hbm_copy", 2 * bytes, [&](int variant) {
    check_cuda(launch_copy_memory(second.get(), first.get(), bytes, variant, bench.stream()),
               "copying memory");
  });
  bench.read(second.get(), bytes, pattern);
}

/// Returns the bytes covered. All are written before any is read, so that two addresses for one cell show.
std::uint64_t test_patterns(const ItemJob& item, MemoryBench& bench, std::uint64_t bytes) {
  item.context.begin_step("testing the GPU's memory with patterns");
  const std::uint64_t piece_bytes = std::min(bytes, 512 * mib);
  std::vector<DeviceMemory> pieces(bytes / piece_bytes);
  for (DeviceMemory& piece : pieces) piece = allocate_on_gpu(piece_bytes);
  for (const auto& [keep, flip] :
       {std::pair{0U, 0U}, {0U, ~0U}, {0U, 0x55555555U}, {0U, 0xaaaaaaaaU}, {~0U, 0U}, {~0U, ~0U}}) {
    item.context.begin_operation();
    const auto pattern_of = [&, keep = keep, flip = flip](std::size_t index) {
      return MemoryPattern{pattern_for(item, index).seed, keep, flip};
    };
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      bench.write(pieces[index].get(), piece_bytes, pattern_of(index));
    }
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      bench.read(pieces[index].get(), piece_bytes, pattern_of(index));
    }
  }
  check_cuda(cudaStreamSynchronize(bench.stream()), "the pattern test");
  return pieces.size() * piece_bytes;
}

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

void check_pair(const ItemJob& item, Peer& from, Peer& to, const Sample& pair) {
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

}  // namespace

void check_pcie_link(const ItemJob& item) {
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

void check_gpu_memory(const ItemJob& item) {
  MemoryBench bench;
  const MemoryState memory = memory_state();
  // In a rehearsal several ranks may be on this GPU.
  const auto usable =
      static_cast<std::uint64_t>(item.settings.pattern_share * static_cast<double>(memory.free) /
                                 item.job.own.value("sharers", 1)) /
      mib * mib;
  if (usable < 16 * mib) throw Error("only {} of the GPU's memory is free", format_size(memory.free));
  time_hbm(item, bench, std::min(4 * gib, usable / 2));
  const std::uint64_t covered = test_patterns(item, bench, usable);
  item.recorder.put_wrong("pattern_errors", bench.take_wrong(), {.bytes = covered});
  item.recorder.put("pattern_coverage",
                    100 * static_cast<double>(covered) / static_cast<double>(memory.total),
                    {.bytes = covered});
}

void check_host_transfers(const ItemJob& item) {
  item.context.begin_step("timing transfers to and from the host");
  constexpr std::uint64_t bytes = transfer_bytes;
  MemoryBench bench;
  const MemoryBench opposite;
  const DeviceMemory source = allocate_on_gpu(bytes);
  const DeviceMemory destination = allocate_on_gpu(bytes);
  // The worker is pinned near its GPU, so these lie on that NUMA node.
  const PinnedMemory first = allocate_pinned(bytes);
  const PinnedMemory second = allocate_pinned(bytes);
  const MemoryPattern pattern = pattern_for(item);
  const auto check_arrival = [&] {
    bench.read(destination.get(), bytes, pattern);
    bench.write(destination.get(), bytes, pattern.opposite());
  };
  bench.write(source.get(), bytes, pattern);
  bench.write(destination.get(), bytes, pattern.opposite());

  const auto send = [&] { bench.copy(destination.get(), first.get(), bytes); };
  item.recorder.put("device_to_host",
                    bench.gb_s(bytes, 4, [&] { bench.copy(first.get(), source.get(), bytes); }),
                    {.bytes = bytes});
  item.recorder.put("host_to_device", bench.gb_s(bytes, 4, send), {.bytes = bytes});
  check_arrival();

  const CudaEvent returned = make_event(false);
  const auto both_ways = [&] {
    record(returned, bench.stream());
    check_cuda(cudaStreamWaitEvent(opposite.stream(), returned.get()), "cudaStreamWaitEvent");
    opposite.copy(second.get(), source.get(), bytes);
    send();
    record(returned, opposite.stream());
    check_cuda(cudaStreamWaitEvent(bench.stream(), returned.get()), "cudaStreamWaitEvent");
  };
  item.recorder.put("host_both_ways", bench.gb_s(2 * bytes, 4, both_ways), {.bytes = bytes});
  check_arrival();
  bench.copy(destination.get(), second.get(), bytes);
  check_arrival();
  item.recorder.put_wrong("transfer_errors", bench.take_wrong());
}

void check_peers(const ItemJob& item) {
  std::vector<Peer> peers;
  const auto uuids = item.job.own.at("peers").get<Strings>();
  if (!std::all_of(uuids.begin(), uuids.end(), is_visible)) {
    return item.recorder.skip(
        "peers", "the ranks cannot see each other's GPUs; use --gpus-per-node, not --gpus-per-task");
  }
  for (const std::string& uuid : uuids) peers.push_back({select_gpu(uuid)});
  for (std::size_t from = 0; from < peers.size(); ++from) {
    for (std::size_t to = 0; to < peers.size(); ++to) {
      if (from == to) continue;
      item.context.begin_step(fmt::format("copying from GPU {} to GPU {}", from, to));
      if (!open_peer_access(peers[from], peers[to])) {
        item.recorder.describe("peer_bandwidth",
                               fmt::format("GPU {} has no peer access to GPU {}", from, to));
      }
      check_pair(item, peers[from], peers[to],
                 {.bytes = transfer_bytes,
                  .device = static_cast<std::int32_t>(from),
                  .peer = static_cast<std::int32_t>(to)});
    }
  }
}

}  // namespace shakedown
