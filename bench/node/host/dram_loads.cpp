#include "bench/node/host/dram_loads.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <atomic>
#include <barrier>
#include <bit>
#include <thread>

#include "lib/cluster/probe/snapshot.h"
#include "lib/core/clock.h"
#include "lib/core/statistics.h"

namespace shakedown {
namespace {

constexpr std::size_t line_doubles = 8;

// An ordinary store first reads the line that it writes, which costs a quarter of the bandwidth. Arm's cores
// leave that read out by themselves. On x86 it takes a streaming store. AVX's is about 5% faster, and every
// such CPU has SSE2's.
#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics): no portable store streams
__attribute__((target("avx"))) void triad_with_avx(double* a, const double* b, const double* c,
                                                   std::size_t count) {
  for (std::size_t at = 0; at < count; at += line_doubles) {
#pragma GCC unroll 2
    for (std::size_t four = at; four < at + line_doubles; four += 4)
      _mm256_stream_pd(a + four, _mm256_load_pd(b + four) + 3 * _mm256_load_pd(c + four));
  }
  _mm_sfence();
}

__attribute__((noinline)) void triad_pass(double* a, const double* b, const double* c, std::size_t count) {
  if (__builtin_cpu_supports("avx")) return triad_with_avx(a, b, c, count);
  for (std::size_t at = 0; at < count; at += line_doubles) {
#pragma GCC unroll 4
    for (std::size_t pair = at; pair < at + line_doubles; pair += 2)
      _mm_stream_pd(a + pair, _mm_load_pd(b + pair) + 3 * _mm_load_pd(c + pair));
  }
  _mm_sfence();
}
// NOLINTEND(portability-simd-intrinsics)
#else
__attribute__((noinline)) void triad_pass(double* __restrict a, const double* b, const double* c,
                                          std::size_t count) {
  for (std::size_t at = 0; at < count; at += line_doubles)
    for (std::size_t lane = 0; lane < line_doubles; ++lane) a[at + lane] = b[at + lane] + 3 * c[at + lane];
}
#endif

}  // namespace

TriadResult run_triad(std::span<std::byte> memory, const std::vector<int>& cpus) {
  constexpr std::size_t laps = 5;
  constexpr double least_lap_s = 0.1;
  const std::size_t count = memory.size() / sizeof(double) / cpus.size() / 3 / line_doubles * line_doubles;
  // The first lap is of one pass, and shows how many the others need.
  std::size_t passes = 0;
  std::vector<double> rates;
  Stopwatch lap;
  const auto end_lap = [&]() noexcept {
    const double bytes = 3.0 * sizeof(double) * static_cast<double>(count * cpus.size() * passes);
    if (passes > 0) rates.push_back(bytes / lap.seconds() / 1e9);
    if (rates.size() <= 1)
      passes = passes == 0 ? 1 : 1 + static_cast<std::size_t>(least_lap_s / lap.seconds());
    lap.restart();
  };
  std::barrier together(std::ssize(cpus), end_lap);
  std::atomic<std::uint64_t> wrong = 0;
  const auto work = [&](std::size_t thread) {
    pin_to_cpus(std::to_string(cpus[thread]));
    double* a = reinterpret_cast<double*>(memory.data()) + 3 * count * thread;
    double* b = a + count;
    double* c = b + count;
    for (std::size_t at = 0; at < count; ++at) {
      a[at] = -1;
      b[at] = static_cast<double>(at);
      c[at] = static_cast<double>(2 * at);
    }
    for (together.arrive_and_wait(); rates.size() <= laps; together.arrive_and_wait())
      for (std::size_t pass = 0; pass < passes; ++pass) triad_pass(a, b, c, count);
    std::uint64_t own = 0;
    for (std::size_t at = 0; at < count; ++at) own += a[at] == static_cast<double>(7 * at) ? 0 : 1;
    wrong += own;
  };
  std::vector<std::thread> threads;
  threads.reserve(cpus.size());
  for (std::size_t thread = 0; thread < cpus.size(); ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();
  return {median({rates.begin() + 1, rates.end()}), wrong};
}

double load_latency_ns(std::span<std::byte> memory, int cpu) {
  // Further apart than the lines that a CPU fetches together.
  constexpr std::size_t stride = 256 / sizeof(std::size_t);
  constexpr int loads = 200'000;
  auto* places = reinterpret_cast<volatile std::size_t*>(memory.data());
  const std::size_t count = std::bit_floor(memory.size() / sizeof(std::size_t) / stride);
  std::vector<double> times_ns;
  std::thread([&] {
    pin_to_cpus(std::to_string(cpu));
    // This order comes to every place before it repeats, and no prefetcher can follow it.
    for (std::size_t at = 0; at < count; ++at)
      places[at * stride] = (at * 1'664'525 + 12'345) % count * stride;
    std::size_t place = 0;
    while (times_ns.size() < 5) {
      const Stopwatch lap;
      for (int load = 0; load < loads; ++load) place = places[place];
      times_ns.push_back(1e9 * lap.seconds() / loads);
    }
  }).join();
  return median(times_ns);
}

}  // namespace shakedown
