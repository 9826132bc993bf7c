#pragma once

#include "bench/collectives/backend.h"
#include "lib/core/clock.h"

namespace shakedown {

/// `sums[i] += terms[i]` in the arithmetic of `type`.
void add_elements(DataType type, const std::byte* terms, std::byte* sums, std::uint64_t count);

/// The half of a backend that is the same for any transport between host buffers.
class HostBackend : public CollectiveBackend {
 public:
  Buffers reserve(std::uint64_t bytes, BufferRegistration registration) override;
  void write(const Pattern& pattern, std::byte* data, bool poisoned) override;
  std::uint64_t count_wrong(const Pattern& pattern, const std::byte* data) override;
  void mark_lap() override;
  std::vector<double> lap_seconds() override;
  Work as_graph(const Work& work) override;

 private:
  std::vector<std::byte> send_;
  std::vector<std::byte> receive_;
  Stopwatch clock_;
  std::vector<double> marks_;
};

}  // namespace shakedown
