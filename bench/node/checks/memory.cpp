#include "bench/node/node.h"

#ifdef SHAKEDOWN_CUDA
#include "bench/node/cuda/memory_bench.h"
#include "lib/core/clock.h"
#endif

namespace shakedown {

namespace {

#ifdef SHAKEDOWN_CUDA
void time_hbm(const CheckJob& item, MemoryBench& bench, std::uint64_t bytes) {
  item.context.begin_step(stored_text("timing the GPU's memory"));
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

/// The driver clears freed memory in the background, and meanwhile copies to the GPU run at half speed. No
/// call says when it is done. An H200 clears 300 GB/s, and this allows for half that.
void wait_until_cleared(std::uint64_t freed_bytes) {
  sleep_seconds(static_cast<double>(freed_bytes) / 150e9);
}

/// Returns the bytes covered. All are written before any is read, so that two addresses for one cell show.
std::uint64_t test_patterns(const CheckJob& item, MemoryBench& bench, std::uint64_t bytes) {
  item.context.begin_step(stored_text("testing the GPU's memory with patterns"));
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

void check_gpu_memory(const CheckJob& item) {
  MemoryBench bench;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  const double share = item.job.parameters.get<NodeCase>().pattern_share;
  // In a rehearsal several ranks may be on this GPU.
  const auto usable =
      static_cast<std::uint64_t>(share * static_cast<double>(free_bytes) / item.gpu.sharers) / mib * mib;
  if (usable < 16 * mib) throw Error("only {} of the GPU's memory is free", format_size(free_bytes));
  time_hbm(item, bench, std::min(4 * gib, usable / 2));
  const std::uint64_t covered = test_patterns(item, bench, usable);
  item.recorder.put_wrong("pattern_errors", bench.take_wrong(), {.bytes = covered});
  item.recorder.put("pattern_coverage", 100 * static_cast<double>(covered) / static_cast<double>(total_bytes),
                    {.bytes = covered});
  wait_until_cleared(covered);
}

void check_host_transfers(const CheckJob& item) {
  item.context.begin_step(stored_text("timing transfers to and from the host"));
  // The gate makes fewer copies and not smaller ones: a buffer that fits the CPU's cache can read at half
  // speed.
  const int copies = item.job.parameters.get<NodeCase>().brief ? 1 : 4;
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
                    bench.gb_s(bytes, copies, [&] { bench.copy(first.get(), source.get(), bytes); }),
                    {.bytes = bytes});
  item.recorder.put("host_to_device", bench.gb_s(bytes, copies, send), {.bytes = bytes});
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
  item.recorder.put("host_both_ways", bench.gb_s(2 * bytes, copies, both_ways), {.bytes = bytes});
  check_arrival();
  bench.copy(destination.get(), second.get(), bytes);
  check_arrival();
  item.recorder.put_wrong("transfer_errors", bench.take_wrong());
}
#endif

constexpr const char* transfers_case = "transfers";

void plan_memory(CheckPlanner& planner) {
  planner.add(RankChoice::each_gpu, 4,
              {"hbm_read", "hbm_write", "hbm_copy", "pattern_errors", "pattern_coverage"});
  planner.add(RankChoice::each_gpu, gpus_in_use(planner.cluster),
              {"host_to_device", "device_to_host", "host_both_ways", "transfer_errors"}, transfers_case);
}

void measure_memory(const CheckJob& item) {
  if (item.job.test != transfers_case) return item.load(SHAKEDOWN_IF_CUDA(check_gpu_memory));
  // GPUs share PCIe switches and the host's memory, so they take turns.
  for (int turn = 0; turn < item.job.members; ++turn) {
    item.context.share({});
    if (turn == item.job.position) item.load(SHAKEDOWN_IF_CUDA(check_host_transfers));
  }
}

Check memory_check(const NodeSweep& /*sweep*/) {
  return {.name = "memory",
          .metrics = built_in_metrics,
          .obstacle = without_a_gpu,
          .plan = plan_memory,
          .measure = measure_memory,
          .headlines = {"hbm_copy", "host_to_device"}};
}

const Registration memory_item(30, memory_check);

}  // namespace

}  // namespace shakedown
