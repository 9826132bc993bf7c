#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "lib/cluster/cluster.h"
#include "lib/core/units.h"
#include "lib/plan/tiling.h"

namespace shakedown {

/// A set of environment variables. Each gets worker processes of its own.
struct Variant {
  std::string name;
  Environment environment;
};

/// The variant in which nodes that NVLink joins use their network.
inline constexpr const char* mnnvl_off_variant = "mnnvl_off";
/// The variant in which each GPU index is a group of its own, as under NCCL_TESTS_SPLIT.
inline constexpr const char* split_variant = "split";

/// One test at one shape in one variant. It runs once for every group of every round of its tiling.
struct Case {
  std::string test;
  int nodes = 0;
  int gpus_per_node = 0;
  std::string variant;
  /// Further variants that this measurement stands for, because their settings cannot affect it.
  Strings also_covers;
  std::size_t tiling = 0;
  /// What each value of a sample's `series` field means, such as "out_of_place".
  Strings series;
  /// The samples that each rank of a group must record.
  std::size_t points = 0;
  /// The samples are readings: each rank's own, of which it records up to `points`, and not its view of
  /// figures that the whole group shares.
  bool readings = false;
  /// Room for each rank's notes.
  std::size_t text_bytes = 0;
  /// What tells it from other cases of its test, where the shape and variant do not.
  std::string label;
  /// The check that it serves.
  std::string item;
  /// Handed to the benchmark unchanged.
  Json parameters;
  /// For one round.
  double estimate_s = 0;
  /// How long it may run by design. Its deadline counts from then.
  double fixed_s = 0;
  /// Run only to find a fault, under conditions that no limit was written for.
  bool diagnostic = false;
  /// Set when the case was asked for but cannot run here.
  std::string skip_reason;
  /// An upper bound on further rounds of this case alone, which repeat each of its groups at most once.
  std::size_t retests = 0;
  /// Its rounds follow each other as one record over time, whose readings soak_case.h describes.
  bool timeline = false;
  /// Its tiling holds the same rounds so many times over, and the mean of a group's runs is one result.
  int runs = 1;

  [[nodiscard]] Shape shape() const { return {nodes, gpus_per_node}; }
  [[nodiscard]] std::string name() const;
};

/// Consecutive cases with one variant and tiling. Each round runs all of them on one communicator.
struct Block {
  std::size_t first_case = 0;
  std::size_t end_case = 0;
};

/// The RDMA ports that have the same place in every host.
struct Rail {
  std::string name;
  /// By host; empty for a host that lacks it.
  Strings ports;
  /// Not one of `usable_rails`, as storage and management are not.
  bool side = false;
};

/// What does the work of a plan.
enum class Backend { nccl, mpi, verbs, cuda, cpu, command, host };
inline constexpr std::array backend_names{"nccl", "mpi", "verbs", "cuda", "cpu", "command", "host"};
inline std::string name_of(Backend backend) { return name_in(backend_names, backend); }

/// Everything a launch will do, fixed before it measures. Cases run in this order.
struct Plan {
  std::string backend;
  std::vector<Variant> variants;
  std::vector<Tiling> tilings;
  std::vector<Case> cases;
  std::vector<Rail> rails;
  Strings notes;
  /// What was asked for and cannot be done, other than whole cases.
  Strings omissions;

  [[nodiscard]] bool uses(Backend wanted) const { return backend == name_of(wanted); }
  /// The MPI backend needs the supervisor's MPI state, so it cannot run in a worker process.
  [[nodiscard]] bool runs_in_supervisor() const { return uses(Backend::mpi); }
  [[nodiscard]] const Variant& variant(const std::string& name) const;
  [[nodiscard]] const Tiling& tiling_of(const Block& block) const {
    return tilings.at(cases.at(block.first_case).tiling);
  }
  /// Adds a case, and its variant if that is new.
  Case& add(Case planned);
  /// Adds `other` after what is here.
  void append(Plan other);
  [[nodiscard]] double estimate_s() const;
};

std::vector<Block> blocks_of(const Plan& plan);

/// Why a shape cannot be laid over a cluster; empty if it can.
std::string misfit_of(const Shape& shape, const Cluster& cluster);

SHAKEDOWN_DECLARE_JSON(Variant);
SHAKEDOWN_DECLARE_JSON(Tiling);
SHAKEDOWN_DECLARE_JSON(Rail);
SHAKEDOWN_DECLARE_JSON(Case);
SHAKEDOWN_DECLARE_JSON(Plan);

}  // namespace shakedown
