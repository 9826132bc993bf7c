#pragma once

#include <variant>

#include "lib/cluster/probe/sensors.h"
#include "lib/model/part_reading.h"
#include "lib/runner/program.h"

namespace shakedown {

/// Which ranks of each host run a case. Every host runs it at the same time as the others, and by itself.
enum class RankChoice { each_gpu, first_rank, every_rank };

/// What a check adds its cases to.
class CheckPlanner {
 public:
  /// `parameters` are those of a case that is given none of its own.
  CheckPlanner(const Cluster& on, Backend backend, Json parameters);

  /// A case with one reading for each of `series`, which are the check's metrics unless they are named.
  /// `test` tells a check's cases apart, and is the check's name unless it is given.
  Case& add(RankChoice seats, double estimate_s, Strings series = {}, const std::string& test = "");
  /// The cases of the program that measures for this check.
  void borrow(Plan other);
  void skip(const std::string& reason);

  const Cluster& cluster;
  Plan plan;
  /// The check being planned, and the names of its own metrics.
  std::string item;
  Strings metrics;
  /// It is being planned for the second time, to run after the last check.
  bool afterwards = false;

 private:
  Json parameters_;
};

/// The most that any host shows, and how many of those have a rank.
int most_gpus(const Cluster& cluster);
int gpus_in_use(const Cluster& cluster);

/// A check's `obstacle`, for most of them.
std::string without_a_gpu(const Cluster& cluster);
std::string without_two_gpus(const Cluster& cluster);
inline std::string no_obstacle(const Cluster& /*cluster*/) { return ""; }

/// A rank's GPU, as the launch found it.
struct OwnGpu {
  std::string model;
  std::uint64_t memory_bytes = 0;
  std::string pci_bus_id;
  /// The ranks on it; more than 1 only in a rehearsal.
  int sharers = 1;
  /// The UUIDs of all its host's GPUs.
  Strings peers;
  /// The other ranks of its host have no part in the case.
  bool alone = false;
};

struct CheckJob;
/// Work on the GPU, which is already selected.
using GpuLoad = void (*)(const CheckJob&);

/// The places where checks touch hardware. The first three are empty in a program that uses no GPU.
struct Devices {
  GpuFinder find_gpus = nullptr;
  SensorOpener open_sensors;
  void (*run_load)(const CheckJob&, GpuLoad) = nullptr;
  /// These two are where checks touch the rest of the host: its /sys and /proc, and its CPUs.
  Path root = "/";
  void (*run_cpu_load)(const CheckJob&, GpuLoad) = [](const CheckJob& item, GpuLoad work) { work(item); };
};

/// What one rank's part of a check works with.
struct CheckJob {
  const Job& job;
  JobContext& context;
  Recorder& recorder;
  const Devices& devices;
  OwnGpu gpu;
  /// Null if there is no NVML, and then `no_sensors` says why.
  Sensors* sensors = nullptr;
  std::string no_sensors;

  /// If they are false, these two have recorded a skip.
  [[nodiscard]] bool has_gpu() const;
  [[nodiscard]] bool has_sensors() const;

  [[nodiscard]] double read(Gauge gauge) const { return sensors != nullptr ? sensors->read(gauge) : unknown; }
  /// A sensor that this GPU lacks is a skip, and never a zero. `if_any` describes a value above zero.
  void put_gauge(const std::string& series, double value, const std::string& if_any = "") const;
  void put_faults(const std::string& series, const std::optional<Strings>& faults) const;
  /// For a metric of the host, with a figure for each part that was read: only that can close the part's
  /// fault in a retest. Nothing means that it could not be read.
  void put_parts(const std::string& series, std::optional<PartReadings> parts) const;
  /// As the launch found it. Only for a case of `RankChoice::first_rank`.
  [[nodiscard]] Host host() const { return job.own.at("host").get<Host>(); }
  /// The figure that the card itself gives as the bound of a series.
  void put_own_bound(const std::string& series, double bound) const {
    if (bound > 0) recorder.data()[series]["own_bound"] = bound;
  }
  void load(GpuLoad work) const {
    if (has_gpu()) devices.run_load(*this, work);
  }
};

/// One thing to measure on every host. docs/extending.md walks through one.
struct Check {
  using Measure = std::function<void(const CheckJob&)>;

  /// Its item, for --only, --skip and the report.
  Required<const char*> name;
  Required<std::vector<Metric> (*)()> metrics;
  /// Why it does not apply to these machines; empty if it does.
  Required<std::function<std::string(const Cluster&)>> obstacle;
  Required<std::function<void(CheckPlanner&)>> plan;
  /// Runs in a worker, which sees no flags: what it needs comes in the case's parameters. A check that
  /// borrows its cases gives their program instead.
  Required<std::variant<Measure, Program>> measure;

  Options options;
  /// The series that the progress line may show; its own metrics if none is named.
  Strings headlines;
  /// It runs again after the last check, once the load has had its effect.
  bool repeats_at_end = false;
  bool watches_xids = true;
};

/// The `metrics` of an item that `analyze` knows without a results file: they are in lib/model.
inline std::vector<Metric> built_in_metrics() { return {}; }

struct CheckSuite {
  Required<const char*> name;
  Introduction introduction;
  /// In running order.
  std::vector<Check> checks;
  Devices devices;
  /// Flags that the checks share, and the parameters that those give to every case.
  Options options;
  std::function<Json()> parameters = [] { return Json::object(); };
  /// Whether those flags leave a check in the run.
  std::function<bool(const Check&, const Cluster&)> includes = [](auto&, auto&) { return true; };
  /// Has the last word on the plan.
  std::function<void(Plan&, const Cluster&)> adjust = [](Plan&, const Cluster&) {};
};

/// In the order of a report.
Strings items_of(const std::vector<Check>& checks);

Program check_program(CheckSuite suite);

}  // namespace shakedown
