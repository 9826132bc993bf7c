#include <fmt/ranges.h>

#include "bench/training/process_group.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/core/clock.h"
#include "lib/core/process/process.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Part `index` of `parts` equal ones. With more parts than CPUs, they share.
std::vector<int> share_of(const std::vector<int>& cpus, std::size_t index, std::size_t parts) {
  const std::size_t each = std::max<std::size_t>(cpus.size() / parts, 1);
  const auto first = cpus.begin() + static_cast<std::ptrdiff_t>(index * each % cpus.size());
  return {first, first + static_cast<std::ptrdiff_t>(each)};
}

/// Decides whether the processes on one GPU use MPS, whatever else runs on the host. A private server is an
/// ordinary process, and changes no setting of the card.
class MpsSetting : Pinned {
 public:
  static constexpr const char* control_program = "nvidia-cuda-mps-control";

  /// `environment` is the clients'. It is pointed at the new server, or at a folder where there is none.
  MpsSetting(bool on, Environment& environment) {
    // Not TMPDIR, which can be too long for a socket's name, or shared between hosts.
    std::string folder = "/tmp/shakedown-mps-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) throw_system_error(stored_text("make a folder for MPS"));
    folder_ = folder;
    environment["CUDA_MPS_PIPE_DIRECTORY"] = environment["CUDA_MPS_LOG_DIRECTORY"] = folder;
    environment_ = environment;
    if (!on) return;
    daemon_ = std::make_unique<Command>(fmt::format("exec {} -f", control_program), environment);
    for (const Stopwatch waited; !std::filesystem::exists(folder_ / "control"); sleep_seconds(0.01)) {
      if (daemon_->process().fate() || waited.seconds() > 20) {
        throw Error("the MPS daemon did not start: {}", trim(daemon_->read()));
      }
    }
  }

  ~MpsSetting() {
    try {
      if (daemon_) static_cast<void>(ask("quit"));
      for (const Stopwatch waited; daemon_ && !daemon_->process().fate() && waited.seconds() < 10;) {
        sleep_seconds(0.01);
      }
      daemon_.reset();
      std::filesystem::remove_all(folder_);
    } catch (const std::exception& error) {
      print_problem("train_scaling", error.what());
    }
  }

  /// Whether a client has reached the server. One that cannot runs without it, and says nothing.
  [[nodiscard]] bool was_used() const { return !trim(ask("get_server_list")).empty(); }

 private:
  [[nodiscard]] std::string ask(const std::string& request) const {
    // In the foreground the daemon logs to its pipe, and would block once that is full.
    daemon_->read();
    Command control(fmt::format("echo {} | {}", request, control_program), environment_);
    for (const Stopwatch waited; !control.process().fate() && waited.seconds() < 10;) sleep_seconds(0.01);
    return control.process().succeeded() ? control.read() : "";
  }

  Path folder_;
  Environment environment_;
  std::unique_ptr<Command> daemon_;
};

/// Watches the GPU while a level runs. The rates do not depend on it, so with no NVML it only stays unknown.
class GpuWatch {
 public:
  GpuWatch(const std::string& uuid, Recorder& recorder) {
    try {
      if (!uuid.empty()) sensors_ = open_nvml(uuid);
    } catch (const Error& error) {
      recorder.describe("gpu_utilization_percent", error.what());
    }
  }

  void look() {
    if (!sensors_ || (!utilizations_.empty() && since_look_.seconds() < 0.2)) return;
    since_look_.restart();
    utilizations_.push_back(sensors_->read(Gauge::utilization_percent));
    most_memory_ = std::fmax(most_memory_, sensors_->read(Gauge::memory_used_bytes));
  }

  void record(Recorder& recorder) {
    std::erase_if(utilizations_, [](double value) { return std::isnan(value); });
    recorder.put("gpu_utilization_percent", median(utilizations_));
    recorder.put("memory_used_bytes", most_memory_);
  }

 private:
  std::unique_ptr<Sensors> sensors_;
  Stopwatch since_look_;
  std::vector<double> utilizations_;
  double most_memory_ = unknown;
};

void record_outcomes(Recorder& recorder, const std::string& key,
                     const std::vector<ProcessOutcome>& outcomes) {
  Strings problems;
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const ProcessOutcome& outcome = outcomes[index];
    if (outcome.problem.empty()) {
      recorder.put("process_it_per_s", outcome.it_per_s,
                   {.it_per_s = outcome.it_per_s, .peer = static_cast<std::int32_t>(index)});
    } else {
      problems.push_back(stored_text("process {} {}", index, outcome.problem));
    }
    if (!outcome.overlapped) {
      recorder.skip(
          key,
          stored_text("a process printed no rate while all were running, so the rates cannot be added up"));
    }
  }
  if (!problems.empty()) {
    recorder.fault(key, stored_text("CRASHED: {} of {} did not complete. The first: {}", problems.size(),
                                    outcomes.size(), problems[0]));
  }
}

}  // namespace

Json run_concurrency(const Job& job, JobContext& context) {
  const auto settings = job.parameters.get<TrainCase>();
  Recorder recorder(job, context);
  if (settings.mps && !find_program(MpsSetting::control_program)) {
    recorder.skip(job.test, stored_text("{} is not on the PATH", MpsSetting::control_program));
    return recorder.details();
  }

  context.begin_step(stored_text("starting the processes"));
  const auto own = job.own.get<OwnCpus>();
  const std::vector<int> own_cpus = share_of(allowed_cpu_numbers(), own.neighbour, own.neighbours);
  const auto level = static_cast<std::size_t>(settings.level);
  Strings cpus;
  for (std::size_t index = 0; index < level; ++index) {
    cpus.push_back(fmt::format("{}", fmt::join(share_of(own_cpus, index, level), ",")));
  }
  Environment environment = process_environment();
  if (!job.gpu_uuid.empty()) environment["CUDA_VISIBLE_DEVICES"] = job.gpu_uuid;
  const MpsSetting mps(settings.mps, environment);
  GpuWatch watch(settings.on_gpu ? job.gpu_uuid : "", recorder);
  const std::unique_ptr<ProcessGroup> group = settings.command.empty()
                                                  ? start_workloads(job, cpus, environment)
                                                  : start_commands(settings, cpus, environment);

  context.begin_step(stored_text("running {} at once", level));
  std::optional<std::vector<ProcessOutcome>> outcomes;
  while (!(outcomes = group->poll())) {
    if (group->in_full_swing()) watch.look();
    context.begin_operation();
    sleep_seconds(0.01);
  }

  record_outcomes(recorder, job.test, *outcomes);
  if (settings.mps && !mps.was_used()) {
    recorder.skip(job.test,
                  stored_text("no process reached the MPS server, so these are not rates under MPS"));
  }
  watch.record(recorder);
  const double cores_each = static_cast<double>(own_cpus.size()) / settings.level;
  recorder.put("cores_per_process", cores_each < 1 ? cores_each : std::floor(cores_each));
  recorder.put("cores_total", static_cast<double>(own_cpus.size()));
  return recorder.details();
}

}  // namespace shakedown
