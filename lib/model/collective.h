#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lib/core/required.h"
#include "lib/core/text.h"
#include "lib/core/units.h"

namespace shakedown {

/// What every backend can be asked to do. An exchange is one group of sends and receives, which follow from
/// the collective's buffers and sources.
enum class Call {
  allreduce,
  alltoall,
  broadcast,
  reduce,
  reducescatter,
  allgather,
  gather,
  scatter,
  exchange
};

/// All that Shakedown knows of one collective. A new one is a row in collective.cpp, and nothing else. Sizes,
/// counts and bandwidths are defined as in nccl-tests, so that the figures can be compared.
struct CollectiveTraits {
  /// How many blocks of `count` elements a buffer holds.
  enum class Blocks { one, one_for_each_rank };
  /// How many of a node's GPUs send across its boundary.
  enum class Flows { every_gpu, usually_one, only_one };
  /// A source, for a rank that receives nothing.
  static constexpr int nobody = -1;

  Required<const char*> name;
  /// None for one that is only read from other tools' logs.
  Required<std::optional<Call>> call;
  Required<Blocks> sends;
  Required<Blocks> receives;
  /// The rank whose data fills a rank's first block; 0 for a sum.
  Required<int (*)(int rank, int ranks)> source;
  /// Bus bandwidth over algorithm bandwidth.
  Required<double (*)(int ranks)> bus_factor;
  /// Bus bandwidth for each GB/s across a node's boundary, when as few bytes as possible cross it.
  Required<double (*)(const Shape&)> best_gain;
  /// The share of that ceiling which healthy machines reach; unknown if there is no figure.
  Required<double (*)(const Shape&)> healthy_share;
  /// How often NCCL sends the data around a ring; 0 if it uses none.
  Required<int> ring_passes;

  Flows flows = Flows::every_gpu;
  bool sums = false;
  /// It takes a root, which is rank 0.
  bool rooted = false;
  /// Whether NCCL defines it in place.
  bool in_place = true;
  /// NCCL has trees, NVLS and SHARP for it. Otherwise a ring pushes its whole busbw over every boundary.
  bool beats_a_ring = false;
  /// Some ranks finish early, and the rails are not loaded alike.
  bool lopsided = false;
  /// Its blocks differ in size. In other tools' logs the ranks' totals may differ too, so there a size and a
  /// time do not give its bandwidth.
  bool uneven = false;
  /// nccl_matrix runs it only if it is named.
  bool on_request = false;

  [[nodiscard]] bool divided() const { return sends != Blocks::one || receives != Blocks::one; }
};

/// In the order of a report.
std::span<const CollectiveTraits> collectives();

/// Those that nccl_matrix runs unless told otherwise.
const Strings& collective_names();

/// "All_Reduce_perf" and "all-reduce" both give "allreduce". Other names come back lower-cased and bare.
std::string canonical_test_name(std::string_view name);

/// Throws unless nccl_matrix can run it.
const CollectiveTraits& parse_collective(std::string_view name);

/// For any other name, a row whose figures are all unknown.
const CollectiveTraits& traits_of_collective(std::string_view name);

/// In a rank's notes, under --windows: the sizes that ran as symmetric kernels.
inline constexpr const char* symmetric_sizes_key = "symmetric_sizes";

inline double algbw_gb_s(std::uint64_t bytes, double time_us) {
  return static_cast<double>(bytes) / time_us / 1e3;
}

}  // namespace shakedown
