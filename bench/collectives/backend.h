#pragma once

#include <cstddef>

#include "bench/collectives/operation.h"
#include "lib/core/units.h"
#include "lib/device/product_load.h"
#include "lib/runner/worker/job.h"

namespace shakedown {

using Work = std::function<void()>;

/// The timed operations of a size are split into at most this many laps, whose spread is the noise.
inline constexpr std::uint32_t max_laps = 5;

/// The most operations that are timed one by one.
inline constexpr std::uint32_t max_single_operations = 1000;

/// What NCCL is told of the buffers in advance.
enum class BufferRegistration { none, buffers, windows };

/// What the measuring loop needs from NCCL or MPI. Work runs in the order it is queued. No call has a
/// deadline of its own: the supervisor holds that.
class CollectiveBackend {
 public:
  virtual ~CollectiveBackend() = default;

  /// Collective: makes, and ends, the communicator of a job's group.
  virtual void join(const Job& job, JobContext& context) = 0;
  virtual void leave() = 0;
  /// Collective. In place of `leave`, it may let the communicator lie idle until the process ends, and then
  /// returns true.
  virtual bool abandon() { return false; }

  /// Collective. A backend with a queue and buffers of its own, already joined to those who give the same
  /// `group`.
  virtual std::unique_ptr<CollectiveBackend> split(int group, int position) = 0;

  /// Two buffers of at least `bytes`, valid until the next call.
  virtual Buffers reserve(std::uint64_t bytes, BufferRegistration registration) = 0;
  /// With `poisoned`, each element differs from the pattern's, so that an element left alone is sure to be
  /// wrong.
  virtual void write(const Pattern& pattern, std::byte* data, bool poisoned) = 0;
  /// Waits for queued work.
  virtual std::uint64_t count_wrong(const Pattern& pattern, const std::byte* data) = 0;

  /// Collective.
  virtual void enqueue(const Operation& operation) = 0;
  virtual void wait() = 0;
  /// These two are collective, and wait.
  virtual std::uint32_t agree_on_max(std::uint32_t value) = 0;
  virtual void barrier() { agree_on_max(0); }

  /// Queues a time stamp. `lap_seconds` returns the gaps between those queued since it was last called.
  virtual void mark_lap() = 0;
  virtual std::vector<double> lap_seconds() = 0;

  /// Records what `work` enqueues as a graph, and returns the work of launching that.
  virtual Work as_graph(const Work& work) = 0;
  /// Collective. Whether NCCL chooses one of its symmetric kernels for `work`, which is not run. Later
  /// operations of this communicator may be a little slower.
  virtual bool is_symmetric(const Work& /*work*/) { return false; }

  [[nodiscard]] virtual bool defines_in_place(const CollectiveTraits& traits) const {
    return traits.in_place;
  }
};

using BackendMaker = std::unique_ptr<CollectiveBackend> (*)(const Job&);

/// Only workers call it, and only a build with CUDA has it.
std::unique_ptr<CollectiveBackend> make_nccl_backend(const Job& job);

/// The collectives by MPI on host memory. It must run in a supervisor, where MPI is initialised.
/// MPI counts are ints, so an operation on more than `max_count` elements is split into several calls.
std::unique_ptr<CollectiveBackend> make_mpi_backend(std::uint64_t max_count = std::uint64_t{1} << 30U);

/// The parameters of a case of the matrix, as stored in the plan.
struct MeasureSettings {
  std::string type = "float";
  /// As requested, ascending. Each is fitted to the collective.
  std::vector<std::uint64_t> sizes;
  /// Timed operations for each size; 0 to fill `budget_s`, with at least three.
  std::uint32_t iterations = 0;
  double budget_s = 0;
  std::uint32_t warmups = 1;
  bool in_place = false;
  /// The timed operations are one CUDA graph, which is launched so many times.
  bool graph = false;
  std::uint32_t graph_launches = 1;
  bool register_buffers = false;
  bool windows = false;
  /// A size is timed only until its reading is steady, and `budget_s` is the most that it gets.
  bool settles = false;
};

SHAKEDOWN_DECLARE_JSON(MeasureSettings);

/// Up to this size, each operation is also timed by itself.
inline constexpr std::uint64_t largest_small_size = 64 * kib;

/// The measuring loop. It keeps the communicator from one job to the next until a job says it is the last.
/// `traits_of` finds the row of a job's test. A job that asks for products beside it needs `make_load`.
JobHandler collective_handler(std::function<std::unique_ptr<CollectiveBackend>(const Job&)> make_backend,
                              decltype(&parse_collective) traits_of = parse_collective,
                              ProductLoadMaker make_load = nullptr);

}  // namespace shakedown
