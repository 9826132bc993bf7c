#include "bench/training/training.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(TrainCase, workload, on_gpu, duration_s, epochs, level, mps, memory_fraction, command,
                      rate_pattern, warmup_share, metadata)
SHAKEDOWN_DEFINE_JSON(OwnCpus, neighbour, neighbours)

namespace {

bool trains_on_gpu(const TrainSweep& sweep, const Cluster& cluster) {
  using enum TrainSweep::Device;
  if (sweep.device == cpu || (sweep.device == automatic && cluster.first_gpu() == nullptr)) return false;
  for (int rank = 0; rank < std::ssize(cluster.ranks); ++rank) {
    if (cluster.gpu_of(rank) != nullptr) continue;
    const Host& host = cluster.host_of(rank);
    if (host.gpus.empty()) throw Error("host {} has no GPU ({})", host.name, host.gpu_problem());
    throw Error("host {} has {} but shows {}. Start one rank per GPU, or pass --rehearse NxG to share GPUs",
                host.name, counted(host.ranks.size(), "rank"), counted(host.gpus.size(), "GPU"));
  }
  return true;
}

class TrainPlanner {
 public:
  TrainPlanner(const TrainSweep& sweep, const Cluster& cluster, bool on_gpu)
      : sweep_(sweep), cluster_(cluster), on_gpu_(on_gpu) {}

  Plan build() {
    plan_.backend = name_of(has_command() ? Backend::command : on_gpu_ ? Backend::cuda : Backend::cpu);
    if (plan_.uses(Backend::cpu)) {
      plan_.notes.emplace_back(
          stored_text("CPU PATH: this trains on CPUs, with smaller defaults, and says nothing about a GPU"));
    }
    for (const Test& mode : sweep_.modes) {
      if (mode.is(Role::concurrency)) add_concurrency();
      if (mode.is(Role::batch)) add_batches();
      if (mode.is(Role::parallel)) add_parallel();
    }
    return plan_;
  }

 private:
  [[nodiscard]] bool has_command() const { return !sweep_.settings.command.empty(); }

  /// `usual` holds the defaults of a mode.
  [[nodiscard]] TrainCase settings_for(const Workload& usual, double usual_duration_s) const {
    TrainCase settings = sweep_.settings;
    settings.on_gpu = on_gpu_;
    settings.duration_s = sweep_.duration_s.value_or(usual_duration_s);
    Workload& workload = settings.workload;
    workload.width = sweep_.width.value_or(usual.width);
    workload.depth = sweep_.depth.value_or(usual.depth);
    workload.samples = sweep_.samples.value_or(on_gpu_ ? usual.samples : 4096);
    workload.batch = sweep_.batch.value_or(std::min(usual.batch, workload.samples));
    return settings;
  }

  /// The ranks of a host form a group, though each works alone.
  Case& add_case(const std::string& test, const std::string& variant, const TrainCase& settings,
                 Strings series) {
    Case& planned = plan_.add({.test = test, .variant = variant});
    planned.readings = true;
    planned.series = std::move(series);
    planned.points = planned.series.size() + static_cast<std::size_t>(settings.level);
    planned.text_bytes = 4 * Recorder::max_text_bytes;
    planned.parameters = settings;
    if (!has_command() && settings.workload.batch > settings.workload.samples) {
      planned.skip_reason = stored_text("a batch of {} is larger than the buffer of {}",
                                        settings.workload.batch, settings.workload.samples);
    }
    return planned;
  }

  void place(Case& planned, const Shape& shape) {
    planned.nodes = shape.nodes;
    planned.gpus_per_node = shape.gpus_per_node;
    if (const std::string misfit = misfit_of(shape, cluster_); !misfit.empty()) {
      planned.skip_reason = misfit;
      return;
    }
    const auto [entry, added] = tilings_.emplace(shape, plan_.tilings.size());
    if (added) {
      plan_.tilings.push_back(
          {cluster_.slots_for(shape.gpus_per_node), tile_hosts(cluster_.host_count(), shape.nodes)});
    }
    planned.tiling = entry->second;
  }

  void add_concurrency() {
    if (!on_gpu_ && sweep_.settings.memory_fraction > 0 && !has_command()) {
      throw Error("--mem-fraction needs a GPU");
    }
    for (const bool mps : sweep_.mps) {
      for (const int level : sweep_.levels) {
        TrainCase settings = settings_for({.batch = on_gpu_ ? 512 : 64}, has_command() ? 60 : 3);
        settings.level = level;
        settings.mps = mps;
        Case& planned = add_case("concurrency", mps ? "mps_on" : "mps_off", settings,
                                 {"process_it_per_s", "gpu_utilization_percent", "memory_used_bytes",
                                  "cores_per_process", "cores_total"});
        planned.label = std::to_string(level) + (mps ? " with MPS" : "");
        planned.estimate_s = settings.duration_s * (has_command() ? 1.2 : 1) + 2 + 0.3 * level;
        place(planned, {1, cluster_.ranks_per_host()});
        if (mps && !on_gpu_) planned.skip_reason = stored_text("MPS needs a GPU");
      }
    }
  }

  void add_batches() {
    for (const auto& [batch, epochs] : sweep_.batches) {
      TrainCase settings = settings_for({}, 1);
      settings.workload.batch = batch;
      settings.epochs = epochs;
      Case& planned = add_case("batch", "batch", settings,
                               {"processed_samples_per_s", "buffer_samples_per_s", "updates", "seconds",
                                "it_per_s", "peak_memory_bytes", "final_loss"});
      planned.label = fmt::format("{}x{}", batch, epochs);
      const double updates = 1.0 * settings.workload.samples / batch * epochs;
      planned.estimate_s = 1 + settings.duration_s + updates * step_estimate_s(settings.workload);
      place(planned, {1, cluster_.ranks_per_host()});
    }
  }

  void add_parallel() {
    const Workload usual = !on_gpu_                     ? Workload{.width = 64, .batch = 256}
                           : cluster_.ranks_per_gpu > 1 ? Workload{.width = 1024, .batch = 2048}
                                                        : Workload{.width = 8192, .depth = 4, .batch = 8192};
    TrainCase settings = settings_for(usual, 3);
    settings.workload.graph = false;
    for (const int nodes : resolve_counts(sweep_.nodes, {1, 2}, cluster_.host_count())) {
      for (const int gpus : resolve_counts(sweep_.gpus, {1, 2, 4, 8}, cluster_.ranks_per_host())) {
        Case& planned = add_case("parallel", "parallel", settings,
                                 {"it_per_s", "samples_per_s", "training_tflops", "training_jitter",
                                  "compute_ms", "exposed_ms", "first_loss", "final_loss", "training_faults"});
        planned.label = Shape{nodes, gpus}.name();
        planned.estimate_s = 4 + std::max(1.4 * settings.duration_s, 90 * step_estimate_s(settings.workload));
        place(planned, {nodes, gpus});
      }
    }
  }

  [[nodiscard]] double step_estimate_s(const Workload& workload) const {
    return 50e-6 + workload.flops_per_step() / (!on_gpu_ ? 5e9 : workload.bf16 ? 5e14 : 4e13);
  }

  const TrainSweep& sweep_;
  const Cluster& cluster_;
  bool on_gpu_;
  Plan plan_;
  std::map<Shape, std::size_t> tilings_;
};

}  // namespace

Plan plan_training(const TrainSweep& sweep, const Cluster& cluster) {
  if (sweep.modes.empty()) throw Error("name a mode: concurrency, batch or parallel (see --help)");
  const TrainCase& settings = sweep.settings;
  if (!settings.command.empty() && (sweep.modes.size() > 1 || !sweep.modes[0].is(Role::concurrency))) {
    throw Error("--command is for the concurrency mode alone");
  }
  if (settings.command.empty() && !settings.rate_pattern.empty()) {
    throw Error("--rate-pattern needs --command");
  }
  return TrainPlanner(sweep, cluster, sweep.hosts_may_lack_gpus || trains_on_gpu(sweep, cluster)).build();
}

}  // namespace shakedown
