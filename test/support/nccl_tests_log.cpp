#include "test/support/nccl_tests_log.h"

#include <fmt/format.h>

#include "bench/collectives/operation.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

struct Labels {
  std::string header;
  std::string cells;
};

Labels labels_of(const NcclTestsLog& log) {
  const bool reduces = log.test == "allreduce" || log.test == "reducescatter";
  const bool rooted = log.test == "broadcast";
  if (!log.old) {
    return {"   redop    root",
            fmt::format("{:>8}{:>8}", reduces || log.test == "sendrecv" ? "sum" : "none", rooted ? 0 : -1)};
  }
  return reduces ? Labels{"   redop", "     sum"} : rooted ? Labels{"    root", "       0"} : Labels{};
}

}  // namespace

std::string NcclTestsLog::text() const {
  const int ranks = static_cast<int>(hosts.size()) * gpus_per_node;
  std::string out = named && !old ? fmt::format("# Collective test starting: {}_perf\n", test) : "";
  out +=
      "# nThread 1 nGpus 1 minBytes 8 maxBytes 17179869184 step: 2(factor) warmup iters: 5 iters: 20 "
      "validation: 1\n#\n# Using devices\n";
  for (int rank = 0; rank < ranks; ++rank) {
    const int gpu_index = rank % gpus_per_node;
    out +=
        fmt::format("#  Rank {:2} {}Pid {:6} on {:>10} device {:2} [{}] {}\n", rank, old ? "" : "Group  0 ",
                    100 + rank, hosts[static_cast<std::size_t>(rank / gpus_per_node)], gpu_index,
                    fmt::format(fmt::runtime(old ? "0x{:02x}" : "0000:{:02x}:00"), 16 + gpu_index), gpu);
  }
  const Labels labels = labels_of(*this);
  out += fmt::format(
      "#\n#       size         count      type{0}     time   algbw   busbw {1}     time   algbw   busbw "
      "{1}\n",
      labels.header, old ? " error" : "#wrong");
  const std::string correct = old ? "2e-07" : "0";
  double total = 0;
  std::uint64_t size = 16 * gib >> (busbw_gb_s.size() - 1);
  for (const double busbw : busbw_gb_s) {
    const Geometry geometry = geometry_of(parse_collective(test), DataType::float32, size, ranks);
    const double algbw = busbw / parse_collective(test).bus_factor(ranks);
    const std::string half = fmt::format("  {:7.1f}  {:6.2f}  {:6.2f}",
                                         static_cast<double>(geometry.bytes) / algbw / 1e3, algbw, busbw);
    out += fmt::format("{:12}  {:12}     float{}{}  {:>6}{}  {:>6}\n", geometry.bytes, geometry.count,
                       labels.cells, half, correct, half,
                       test == "alltoall" || test == "sendrecv" ? "N/A" : correct);
    total += busbw;
    size *= 2;
  }
  return out + fmt::format("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : {:g}\n#\n",
                           total / static_cast<double>(busbw_gb_s.size()));
}

}  // namespace shakedown
