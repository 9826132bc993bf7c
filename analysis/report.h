#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run.h"
#include "lib/collective/ceiling.h"
#include "lib/core/error.h"
#include "lib/profile/profile.h"

// The judgement. It points into the Inputs that it was made from.

namespace shakedown {

/// From best to worst.
enum class Status { pass, evidence, skip, error, fail };

/// One figure against another.
struct Comparison {
  std::string against;
  double other = unknown;
  double ratio = unknown;
  /// The least relative difference that counts as one.
  double noise = unknown;
  /// "better", "worse" or "no difference".
  std::string outcome;
};

struct GroupVerdict {
  Status status = Status::skip;
  double value = unknown;
  /// Kept only if it did not pass.
  std::string reason;
};

struct Result {
  const Run* run = nullptr;
  const Measurement* measurement = nullptr;
  /// The worst group, which is the one judged. Null if the case never ran.
  const Group* group = nullptr;

  Status status = Status::skip;
  std::string reason;
  Statistic statistic;
  double value = unknown;
  /// The point that `value` came from.
  const Point* point = nullptr;

  double threshold = unknown;
  double tolerance = unknown;
  std::string limit_source;
  /// A limit was applied, and the value missed it.
  bool missed = false;
  /// Counts towards what the profile requires: the gating variant, on the hardware that the profile is for.
  bool gated = false;
  /// A skip would not make the verdict INCOMPLETE: nothing requires it.
  bool dispensable = false;
  /// One for each of the measurement's groups.
  std::vector<GroupVerdict> groups;

  NodeLinks links;
  Ceiling ceiling;
  double wire_gb_s = unknown;

  double scale = unknown;
  double efficiency = unknown;
  double node_scale = unknown;
  double node_efficiency = unknown;
  std::optional<Comparison> against_variant;
  std::optional<Comparison> against_baseline;

  Strings causes;
  std::string next_step;

  void conclude(Status outcome, std::string why) {
    status = outcome;
    reason = std::move(why);
  }

  /// "allreduce 2x8", or "ib_write_bw mlx5_0".
  [[nodiscard]] std::string subject() const;
  /// "collectives", "RDMA", "training", "nodes" or "DCGM".
  [[nodiscard]] std::string part() const;
  [[nodiscard]] std::string unit() const { return unit_of_test(measurement->test); }
  [[nodiscard]] double noise() const { return point != nullptr ? point->noise : unknown; }
  [[nodiscard]] double share_of_ceiling() const { return value / ceiling.expected; }
};

/// One test in which a node fell short.
struct Shortfall {
  const Result* result = nullptr;
  Status status = Status::fail;
  /// Of the worst GPU or port.
  double value = unknown;
  std::string text;
  /// All those that fell short.
  Strings endpoints;
};

struct ItemVerdict {
  Status status = Status::skip;
  /// False if it was left out.
  bool tested = false;
  std::vector<Shortfall> shortfalls;
};

struct NodeVerdict {
  std::string host;
  /// In the order of `node_items()`.
  std::vector<ItemVerdict> items;

  [[nodiscard]] std::ptrdiff_t passed() const;
  [[nodiscard]] Status worst() const;
};

struct Report {
  ExitCode verdict = ExitCode::incomplete;
  /// Without one, correctness alone is judged.
  std::optional<Profile> profile;
  /// How the profile was chosen, or why there is none.
  std::string profile_note;
  /// What the verdict covers.
  std::string scope;
  /// Said in every format: rehearsals, the MPI backend, assumptions.
  Strings cautions;
  /// Why the verdict is FAIL or INCOMPLETE, beyond the results' own statuses.
  Strings failures;
  Strings missing;
  std::vector<Result> results;
  std::vector<Finding> findings;
  std::vector<NodeVerdict> nodes;
  /// Suspect hosts, in the form that `sbatch --exclude` takes.
  std::string exclude;
  const Inputs* inputs = nullptr;

  /// Drops a finding that is already there.
  void add_finding(const Finding& finding);
};

/// The part of a profile that a test belongs to: that of the program which measures it.
std::string part_of(const std::string& test);
std::string name_of(Status status);
std::string name_of(ExitCode verdict);

/// "12.3%".
std::string format_percent(double fraction);
/// "47.00 GB/s", "3.00%", or "8" for a count.
std::string format_quantity(double value, const std::string& unit);

}  // namespace shakedown
