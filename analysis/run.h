#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/evidence/traffic.h"
#include "lib/evidence/transport.h"
#include "lib/inventory/cluster.h"
#include "lib/plan/plan.h"

// What was measured, in one form for our own files and for other tools' logs. Nothing here is a judgement.

namespace shakedown {

/// One message size in one placement.
struct Point {
  /// 0 where a table gives one figure and no size.
  std::uint64_t bytes = 0;
  /// In the test's unit. For a collective, bus bandwidth.
  double value = unknown;
  double time_us = unknown;
  /// As nccl-tests would print it, from the ranks' mean time rather than the slowest's.
  double mean_time_value = unknown;
  /// Slowest rank's time over the fastest's, less 1.
  double rank_spread = unknown;
  /// Relative standard deviation between laps.
  double noise = unknown;
  double p99_us = unknown;
  double median_us = unknown;
  double max_us = unknown;
  /// Absent if the data was not checked.
  std::optional<std::uint64_t> wrong;
  bool in_place = false;
};

/// From best to worst.
enum class Health {
  sound,
  not_run,     ///< Never started, or interrupted.
  unreliable,  ///< There are figures, but they cannot be trusted: truncated, not a number, a rank missing.
  failed,      ///< A wrong value, a crash or a hang.
};

/// What kind of thing spoiled a group, where the diagnosis depends on it.
enum class Trouble { other, wrong_data, too_slow, cut_off };

/// One set of hosts running one case once.
struct Group {
  Strings hosts;
  std::size_t round = 0;
  /// The GPU indices used on each host, where the inventory says.
  std::vector<int> gpus;
  /// With one GPU per host: which GPU or rail each of `hosts` used, where the input says.
  Strings endpoints;
  std::vector<Point> points;
  Health health = Health::sound;
  std::string reason;
  /// Something in the input that rules out a pass, though a failure would still stand.
  std::string doubt;
  Trouble trouble = Trouble::other;
  /// What lies behind its figure, such as which Xid was counted.
  std::string note;
  /// Further figures and the settings in force, by name.
  Json figures;
  Transport transport;
  /// By host.
  std::map<std::string, HostTraffic> traffic;

  /// Keeps the worst state and its first reason.
  void worsen(Health state, const std::string& why, Trouble kind = Trouble::other) {
    if (state <= health) return;
    trouble = kind;
    health = state;
    reason = why;
  }
};

/// One case: a test at a shape in a variant.
struct Measurement {
  std::string test;
  /// Zeros where the input does not say, and for RDMA tests.
  Shape shape;
  /// Empty where the input does not say.
  std::string variant;
  Strings also_covers;
  std::string device;
  std::string data_type;
  bool diagnostic = false;

  std::vector<Group> groups;
  Strings notes;
  /// What tells it from others of its test that have no shape or device, such as a batch size.
  std::string label;
  /// The number of processes, for a concurrency level.
  int concurrency = 0;
  /// The item of node_check that it serves.
  std::string item;

  [[nodiscard]] bool stands_for(const std::string& name) const {
    return variant == name || has(also_covers, name);
  }
  /// Whether the limits of a profile that gates `gating_variant` are meant for it.
  [[nodiscard]] bool gated_with(const std::string& gating_variant) const {
    return variant.empty() || variant == "loopback" || variant == "mps_off" || stands_for(gating_variant);
  }
};

struct Finding {
  std::string kind;
  std::string subject;
  std::string message;
  /// For suspects: "high", "medium" or "low".
  std::string confidence;
  /// The hosts it concerns: one set for a fault in a host, and one for each side of a fault between hosts.
  std::vector<Strings> sides;
};

/// One launch of one program.
struct Run {
  /// The file, with a line number where it holds several runs.
  std::string source;
  /// "nccl_matrix", "nccl-tests", "perftest", "table", "NCCL log".
  std::string program;
  std::string command;
  std::string backend;
  bool rehearsal = false;
  std::optional<Cluster> cluster;
  std::vector<Rail> rails;
  std::string gpu_name;
  Environment environment;
  /// The profile stored at launch, as YAML.
  std::string profile;
  std::vector<Measurement> measurements;
  /// Of a log that holds no measurements.
  Transport transport;
  /// What went wrong outside any one case: `failures` make the verdict FAIL, `gaps` INCOMPLETE.
  Strings failures;
  Strings gaps;
  std::vector<Finding> findings;

  /// Whether its speeds are those of real GPUs on a real network.
  [[nodiscard]] bool real_hardware() const { return !rehearsal && backend != "mpi" && backend != "cpu"; }
  /// What it was instead.
  [[nodiscard]] std::string pretence() const {
    return backend == "mpi" ? "the MPI backend" : backend == "cpu" ? "the CPU path" : "a rehearsal";
  }
};

/// How the CSV report begins, by which it is told from a table of measurements.
inline constexpr std::string_view csv_report_start =
    "test,nodes,gpus_per_node,variant,device,hosts,value,unit,statistic,";

struct Inputs {
  std::vector<Run> runs;
  /// One message for each file that should have held results and could not be read.
  Strings unreadable;
  /// Files in folders that are plainly something else.
  Strings ignored;
};

}  // namespace shakedown
