#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace shakedown {

struct TriadResult {
  double gb_s = 0;
  std::uint64_t wrong = 0;
};

/// STREAM's triad, a = b + 3c, with one thread pinned to each of `cpus`. It counts 24 bytes for an element.
TriadResult run_triad(std::span<std::byte> memory, const std::vector<int>& cpus);

/// The time for one load whose address the one before has given, on a thread pinned to `cpu`.
double load_latency_ns(std::span<std::byte> memory, int cpu);

}  // namespace shakedown
