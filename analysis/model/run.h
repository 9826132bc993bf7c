#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/figures.h"
#include "analysis/model/finding.h"
#include "analysis/model/job_progress.h"
#include "lib/cluster/absence.h"
#include "lib/cluster/cluster.h"
#include "lib/cluster/differences.h"
#include "lib/cluster/ports.h"
#include "lib/cluster/switches/topology.h"
#include "lib/core/compact_shared.h"
#include "lib/core/error.h"
#include "lib/model/metric.h"
#include "lib/model/profile/profile.h"
#include "lib/model/transport.h"
#include "lib/model/tuning.h"
#include "lib/plan/job_step.h"
#include "lib/plan/plan.h"

// What was measured, in one form for our own files and for other tools' logs. Nothing here is a judgement.

namespace shakedown {

/// Of a host or a cluster. Its number is the exit code.
enum class Verdict { pass = 0, fail = 1, incomplete = 3 };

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
  [[no_unique_address]] std::optional<std::uint64_t> wrong;
  bool in_place = false;
};

/// From best to worst.
enum class Health : std::uint8_t {
  sound,
  not_run,     ///< Never started, or interrupted.
  unreliable,  ///< There are figures, but they cannot be trusted: truncated, not a number, a rank missing.
  failed,      ///< A wrong value, a crash or a hang.
};

/// What kind of thing spoiled a group, where the diagnosis depends on it.
enum class FailureKind : std::uint8_t { other, wrong_data, too_slow, cut_off, lost, no_reliable_connections };

/// An entry of configs/errors/known.yaml, which explains the members.
struct KnownError {
  enum class Blames { host, path, peer, job };

  std::string id;
  Strings signs;
  Strings host_after;
  Strings device_after;
  Blames blames = Blames::peer;
  Action action = Action::retest;
  bool survivable = false;
  Message meaning;
  std::string check;

  /// The job went on, but a port or a path failed under it.
  [[nodiscard]] bool is_a_lost_link() const { return survivable && action == Action::repair; }
};

/// A known error in an input. The host and the device are empty where it does not say.
struct ErrorSighting {
  const KnownError* error = nullptr;
  std::string host;
  std::string device;
  std::string quote;
  /// What the adapter's own code means, if the line has one that is known.
  Message vendor_code;
};

/// What a figure must reach by the machine's own account, where no limit of a profile says otherwise.
struct OwnBound {
  double value = unknown;
  /// "the card's own limit".
  Message basis;
  /// As a limit's.
  std::string source;
  /// If there is one, a miss may be the design.
  Message doubt;
};

/// One set of hosts running one case once. A large acceptance has 400,000, so its size matters.
struct Group {
  CompactList<std::string> hosts;
  std::uint32_t round = 0;
  /// How many groups of its round NCCL put on its adapter, itself included; 0 if that is not known.
  std::uint8_t rail_sharers = 0;
  /// How many of `gpus` have no adapter beside them, by design or because one of its hosts has lost a rail.
  /// Counted only where NCCL lacked GPUDirect.
  std::uint8_t far_gpus = 0;
  /// Of the file that it came from, and the same for a copy of that; 0 if unknown.
  std::uint32_t fingerprint = 0;
  /// The GPU indices used on each host, where the inventory says.
  CompactList<int> gpus;
  /// With one GPU per host: which GPU or rail each of `hosts` used, where the input says.
  CompactList<std::string> endpoints;
  std::vector<Point> points;
  Health health = Health::sound;
  FailureKind trouble = FailureKind::other;
  /// Where it is not the usual one for the test.
  std::optional<Action> remedy;
  /// Once it has been behind its peers, it must reach this whatever they give later.
  float peer_mark = 0;
  Message reason;
  /// Something in the input that rules out a pass, though a failure would still stand.
  Message doubt;
  /// The hosts that the record itself shows to have broken it, such as one that was lost.
  CompactList<std::string> culprits;
  CompactList<ErrorSighting> errors;
  /// What lies behind its figure, such as which Xid was counted.
  Message note;
  CompactShared<OwnBound> bound;
  Figures figures;
  CompactShared<Transport> transport;
  /// By host.
  CompactShared<std::map<std::string, HostTraffic>> traffic;

  /// Keeps the worst state and its first reason.
  void worsen(Health state, const Message& why, FailureKind kind = FailureKind::other) {
    if (state <= health) return;
    trouble = kind;
    health = state;
    reason = why;
  }
};

/// The identity of a case, by which results are looked up and grouped.
struct CaseKey {
  Test test;
  Shape shape;
  std::string variant;
  std::string device;
  std::string label;

  /// "allreduce 2x8", or "ib_write_bw mlx5_0".
  [[nodiscard]] std::string subject() const;
  auto operator<=>(const CaseKey&) const = default;
};

/// The variant of an RDMA figure that was taken beside other pairs, and that the same pair bettered alone.
inline constexpr const char* loaded_variant = "loaded";
/// The label of an RDMA test between GPUs' memory.
inline constexpr const char* gpu_memory_label = "gpu_memory";

/// What was measured of one case.
struct Measurement {
  Test test;
  /// Zeros where the input does not say, and for RDMA tests.
  Shape shape;
  /// Empty where the input does not say.
  std::string variant;
  Strings also_covers;
  std::string device;
  std::string data_type;
  bool diagnostic = false;

  std::vector<Group> groups;
  Messages notes;
  /// What tells it from others of its test that have no shape or device, such as a batch size.
  std::string label;
  /// The number of processes, for a concurrency level.
  int concurrency = 0;
  /// The item of node_check that it serves.
  std::string item;
  /// The variables of its variant.
  Environment settings;
  /// How many groups ran side by side on each host.
  int sharers = 1;
  /// Each group is the mean of so many runs.
  int runs = 1;
  /// How many groups of hosts used a thing that they share, such as storage, at the same time.
  int groups_at_once = 1;
  /// Rows of tables with the same key are one measurement, whichever files they are in.
  std::string row_key;
  /// The size that its sweep was meant to end at, where a log says.
  std::uint64_t last_size = 0;
  /// For a log, which has one group: the PCI addresses of the GPUs that each of its hosts used, with blanks
  /// between them.
  Strings gpu_addresses;
  /// Why a retest that its hosts took has not cleared it.
  Message uncleared;

  [[nodiscard]] CaseKey key() const { return {test, shape, variant, device, label}; }
  /// The same for all rails. PXN is on by default, so that variant is none.
  [[nodiscard]] CaseKey key_on_any_rail() const {
    return {test, shape, variant == "pxn_on" ? "" : variant, "", label};
  }
  [[nodiscard]] std::string subject() const { return key().subject(); }
  [[nodiscard]] bool stands_for(const std::string& name) const {
    return variant == name || has(also_covers, name);
  }
  /// Whether the limits of a profile that gates `gating_variant` are meant for it.
  [[nodiscard]] bool gated_with(const std::string& gating_variant) const {
    return variant.empty() || variant == "loopback" || variant == "mps_off" || stands_for(gating_variant);
  }
};

/// What made a run. `own_checks` is any other program on our runner, and `log` a log with only errors.
/// `readings` is any tool that tells of the state of a host, and `job` any that tells how far a job had come.
enum class Tool {
  nccl_matrix,
  rdma_matrix,
  node_check,
  train_scaling,
  own_checks,
  nccl_tests,
  perftest,
  dcgmi,
  table,
  results_json,
  nccl_log,
  log,
  accept,
  topology,
  readings,
  job
};
inline constexpr std::array tool_names{
    "nccl_matrix", "rdma_matrix", "node_check",   "train_scaling", "",    "nccl-tests", "perftest",
    "dcgmi",       "table",       "results.json", "NCCL log",      "log", "accept",     "topology"};

/// How hard an item was planned to be.
struct Load {
  /// Such as its seconds and its bytes, by their names in the plan. More is harder.
  std::map<std::string, double> amounts;
  /// The directory of a test of storage.
  std::string place;

  auto operator<=>(const Load&) const = default;
};

/// One launch of nccl_matrix --tune. The first of a run has the site's own settings.
struct TuningLaunch {
  std::string variant;
  Environment settings;
  /// Empty for a first launch.
  std::string label;
  Shape shape;
  LaunchTimes times;
  /// Why it lacks some of its times.
  Message trouble;
};

/// What the user told accept, and need not tell analyze again.
struct StoredChoices {
  std::string cluster;
  std::string rails;
  Strings without;
};

/// One launch of one program.
struct Run {
  /// The file, with a line number where it holds several runs.
  std::string source;
  /// For text: the file alone, and the line at which the run begins.
  std::string file;
  std::size_t line = 0;
  Tool tool = Tool::log;
  /// Of `own_checks`, `readings` or `job`; or the stage that a note of accept names.
  std::string own_name;
  std::string command;
  std::string backend;
  bool rehearsal = false;
  /// False for a results file whose run was cut off.
  bool ended = true;
  /// A retest has taken the place of some of its groups.
  bool superseded = false;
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
  Messages failures;
  Messages gaps;
  std::vector<Finding> findings;
  std::vector<ErrorSighting> errors;
  /// The hosts that stopped answering.
  Strings lost_hosts;
  /// The hosts that accept could not measure.
  std::vector<Absence> absences;
  /// Each of its `hosts` must have a result in some run.
  bool expects_hosts = false;
  /// Hosts on which NCCL found fewer adapters than GPUs, and fewer than on another, with their count.
  std::vector<std::pair<std::string, int>> short_of_adapters;
  /// Hosts that it names, beside those of its inventory and its groups.
  Strings hosts;
  /// Names that stand for a host only within its file.
  std::set<std::string> vague_hosts;
  /// What was read and is no result, such as a table's totals.
  Messages notes;

  /// The metrics that its file declares.
  Tests metrics;
  /// What its file says of the switches, until `Inputs` has made one picture of all.
  CompactShared<TopologyDump> topology;
  /// Of readings: "GPU 3", by the PCI address that the same output gives it.
  std::map<std::string, std::string> gpu_numbers;
  CompactShared<JobProgress> progress;
  std::vector<TuningLaunch> tuning;
  /// Of nccl_matrix --workload.
  CompactShared<JobStep> step;
  /// Of a results file.
  double started_unix_time = unknown;
  /// For a note of accept, until the inputs are combined: what the user chose for the whole folder.
  CompactShared<StoredChoices> choices;
  /// 0, or the number of the retest that it belongs to.
  int attempt = 0;
  /// For a retest in a run folder: how the sources of that folder's other results begin. It bears on no
  /// others.
  std::string retest_of;
  /// By item.
  std::map<std::string, Load> loads;
  /// Hosts that have made up for its gap: that it never ended, or that a stage lacks them.
  std::set<std::string> retested;
  mutable HostComparison known_comparison;

  /// Of its `cluster`. It takes a pass over all hosts, so it is kept.
  [[nodiscard]] const HostComparison& compared_hosts() const {
    if (known_comparison.usual.empty() && cluster) known_comparison = compare_hosts(*cluster);
    return known_comparison;
  }
  [[nodiscard]] const Traits& usual_traits() const { return compared_hosts().usual; }
  void set_fingerprint(std::size_t fingerprint) {
    for (Measurement& measurement : measurements)
      for (Group& group : measurement.groups) group.fingerprint = static_cast<std::uint32_t>(fingerprint);
  }
  [[nodiscard]] std::string program() const {
    return tool == Tool::own_checks || tool >= Tool::readings ? own_name : name_in(tool_names, tool);
  }
  /// In a run folder: "nccl_matrix" for results/nccl_matrix.2.h5.
  [[nodiscard]] std::string stage() const { return Path(source).stem().stem(); }
  [[nodiscard]] bool is_of_a_workload() const { return !step->patterns.empty(); }
  /// Whether its speeds are those of real GPUs on a real network.
  [[nodiscard]] bool real_hardware() const { return !rehearsal && backend != "mpi" && backend != "cpu"; }
  /// What it was instead.
  [[nodiscard]] Message pretence() const {
    return backend == "mpi"   ? tr("the MPI backend")
           : backend == "cpu" ? tr("the CPU path")
                              : tr("a rehearsal");
  }
};

/// How far each port's counters rose, by host and port.
using TrafficTotals = std::map<std::pair<std::string, std::string>, PortTraffic>;

inline void add_traffic(TrafficTotals& totals, const Run& run) {
  for (const Measurement& measurement : run.measurements) {
    for (const Group& group : measurement.groups) {
      for (const auto& [host, ports] : *group.traffic) {
        for (const auto& [port, rises] : ports) {
          for (const auto& [name, rise] : rises) totals[{host, port}][name] += rise;
        }
      }
    }
  }
}

/// How the CSV report begins, by which it is told from a table of measurements.
inline constexpr std::string_view csv_report_start =
    "test,nodes,gpus_per_node,variant,device,hosts,value,unit,statistic,";

/// The first measurement of a cluster, or a retest.
struct Attempt {
  /// How a host that took part stood afterwards. The last attempt leaves that to the report.
  struct AttemptOutcome {
    Verdict status = Verdict::incomplete;
    Action action = Action::retest;
    Messages reasons;
    /// The parts that were not the same as before.
    Messages swaps;
  };
  double started_unix_time = unknown;
  std::map<std::string, AttemptOutcome> hosts;
};

/// The name of each host's rack.
using Racks = std::map<std::string, std::string>;

struct Inputs {
  std::vector<Run> runs;
  /// One message for each file or row that was not read, and may hold a result or tell of a failure.
  Messages unreadable;
  /// Files in folders and archives that are plainly something else.
  Strings ignored;
  /// The files on disk that gave a run or were unreadable.
  std::vector<Path> files;
  /// Every host that has a result, or is in an inventory.
  std::set<std::string> measured;
  /// The forms of hosts' names that gave way to another.
  std::set<std::string> other_names;
  Wiring wiring;
  /// Empty unless the user gave them.
  Racks racks;
  /// Empty unless there was a retest.
  std::vector<Attempt> attempts;
  /// What the retests have shown that no result still does: the parts that fail only now and then.
  std::vector<Finding> intermittent;
  /// Each host's GPU, with only its model. Empty unless they differ.
  std::map<std::string, Gpu> gpu_models;
  /// Empty unless the user gave one.
  std::string cluster_name;
  /// As accept's --rails and --without gave them.
  std::optional<Rails> rails;
  Strings without;

  /// Those of the hosts' GPUs, where the fleet has several. Only hosts that have the same are peers.
  [[nodiscard]] std::set<std::string> models_of(const Strings& hosts) const {
    std::set<std::string> models;
    for (const std::string& host : hosts) {
      if (const auto found = gpu_models.find(host); found != gpu_models.end())
        models.insert(found->second.name);
    }
    return models;
  }
};

}  // namespace shakedown
