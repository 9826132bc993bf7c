#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "bench/collectives/pattern.h"
#include "lib/model/collective.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

/// One call of a collective, on memory that the backend gave out.
struct Operation {
  Collective collective = Collective::allreduce;
  DataType type = DataType::float32;
  std::uint64_t count = 0;
  std::byte* send = nullptr;
  std::byte* receive = nullptr;
  bool in_place = false;
};

struct Buffers {
  std::byte* send = nullptr;
  std::byte* receive = nullptr;
};

using Work = std::function<void()>;

/// The timed operations of a size are split into at most this many laps, whose spread is the noise.
inline constexpr std::uint32_t max_laps = 5;

/// What the measuring loop needs from NCCL or MPI. Work runs in the order it is queued. No call has a
/// deadline of its own: the supervisor holds that.
class CollectiveBackend {
 public:
  CollectiveBackend() = default;
  CollectiveBackend(const CollectiveBackend&) = delete;
  CollectiveBackend& operator=(const CollectiveBackend&) = delete;
  virtual ~CollectiveBackend() = default;

  /// Collective: makes, and ends, the communicator of a job's group.
  virtual void join(const Job& job, JobContext& context) = 0;
  virtual void leave() = 0;

  /// Two buffers of at least `bytes`, valid until the next call.
  virtual Buffers reserve(std::uint64_t bytes, bool registered) = 0;
  /// With `poisoned`, writes the complement of the pattern, so that an element left alone is sure to be
  /// wrong.
  virtual void write(const Pattern& pattern, std::byte* data, bool poisoned) = 0;
  /// Waits for queued work.
  virtual std::uint64_t count_wrong(const Pattern& pattern, const std::byte* data) = 0;

  /// Collective.
  virtual void enqueue(const Operation& operation) = 0;
  virtual void wait() = 0;
  /// Collective, and waits: it is also the barrier.
  virtual std::uint32_t agree_on_max(std::uint32_t value) = 0;

  /// Queues a time stamp. `lap_seconds` returns the gaps between those queued since it was last called.
  virtual void mark_lap() = 0;
  virtual std::vector<double> lap_seconds() = 0;

  /// Records what `work` enqueues as a graph, and returns the work of launching that.
  virtual Work as_graph(const Work& work) = 0;
  [[nodiscard]] virtual bool defines_in_place(Collective collective) const = 0;
};

/// Only workers call it. In a build without CUDA and NCCL it throws, saying so.
std::unique_ptr<CollectiveBackend> make_nccl_backend(const Job& job);

}  // namespace shakedown
