#include <numeric>

#include "bench/training/training.h"
#include "lib/core/clock.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

Json run_batch(const Job& job, JobContext& context, const TrainCase& settings, Trainer& trainer) {
  const Workload& workload = settings.workload;
  const auto updates = static_cast<std::uint64_t>(workload.samples / workload.batch) *
                       static_cast<std::uint64_t>(settings.epochs);
  const std::uint64_t last_updates = std::max<std::uint64_t>(updates / 10, 1);
  context.begin_step(stored_text("warming up"));
  trainer.train(settings.on_gpu ? 20 : 1);

  // A pass can take milliseconds, so it is repeated from the same start.
  context.begin_step(stored_text("training"));
  std::vector<double> passes_s;
  double final_loss = unknown;
  for (const Stopwatch spent; passes_s.empty() || spent.seconds() < settings.duration_s;) {
    context.begin_operation();
    trainer.restart();
    const Stopwatch pass;
    trainer.train(updates - last_updates);
    trainer.take_loss();
    trainer.train(last_updates);
    passes_s.push_back(pass.seconds());
    final_loss = trainer.take_loss() / static_cast<double>(last_updates);
  }

  Recorder recorder(job, context);
  const double seconds = median(passes_s);
  const auto count = static_cast<double>(updates);
  recorder.put("processed_samples_per_s", count * workload.batch / seconds,
               {.iterations = updates,
                .time_us = 1e6 * seconds / count,
                .it_per_s = count / seconds,
                .spread = relative_deviation(passes_s)});
  recorder.put("buffer_samples_per_s", workload.samples / seconds);
  recorder.put("updates", count);
  recorder.put("seconds", seconds);
  recorder.put("it_per_s", count / seconds);
  recorder.put("peak_memory_bytes", static_cast<double>(trainer.memory_bytes()));
  recorder.put("final_loss", final_loss);
  if (!std::isfinite(final_loss)) recorder.fault(job.test, stored_text("the loss is not finite"));
  return recorder.details();
}

struct TimedSteps {
  std::vector<double> total_s;
  std::vector<double> exposed_s;
  std::vector<double> losses;
};

TimedSteps time_steps(Trainer& trainer, JobContext& context, std::size_t count) {
  TimedSteps steps;
  for (std::size_t step = 0; step < count; ++step) {
    context.begin_operation();
    const StepTime time = trainer.timed_step();
    steps.total_s.push_back(time.total_s);
    steps.exposed_s.push_back(time.exposed_s);
    steps.losses.push_back(trainer.take_loss());
  }
  return steps;
}

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// All ranks must take the same number of steps, or they would deadlock.
std::size_t agree_on_steps(JobContext& context, double step_s, double duration_s) {
  for (const auto& [position, theirs] : context.share(step_s)) {
    step_s = std::max(step_s, theirs.get<double>());
  }
  return static_cast<std::size_t>(std::clamp(duration_s / step_s, 40.0, 1e6));
}

/// Whether this replica's weights differ, in any bit, from those that most replicas have.
bool has_drifted(JobContext& context, Trainer& trainer) {
  const std::vector<float> weights = trainer.weights();
  const std::uint32_t own = checksum_of(std::as_bytes(std::span(weights)));
  const std::map<int, Json> all = context.share(own);
  const auto alike = std::ranges::count_if(all, [&](const auto& entry) { return entry.second == own; });
  return 2 * alike <= std::ssize(all);
}

Json run_parallel(const Job& job, JobContext& context, const TrainCase& settings, Trainer& trainer) {
  // In step with others every rank is as slow as the slowest, so a slow GPU shows only when each runs alone.
  context.begin_step(stored_text("timing the computation alone"));
  const double pilot_s = median(time_steps(trainer, context, 5).total_s);
  const double compute_s =
      median(time_steps(trainer, context, agree_on_steps(context, pilot_s, settings.duration_s / 3)).total_s);

  if (job.members > 1) trainer.join(job, context);
  trainer.restart();
  context.begin_step(stored_text("warming up"));
  const TimedSteps first = time_steps(trainer, context, 5);
  const std::size_t count = agree_on_steps(context, median(first.total_s), settings.duration_s);
  context.begin_step(stored_text("training"));
  time_steps(trainer, context, 1);  // Takes up the skew that the exchange above leaves between the ranks.
  const Stopwatch clock;
  const TimedSteps steps = time_steps(trainer, context, count);
  const double it_per_s = static_cast<double>(count) / clock.seconds();

  context.begin_step(stored_text("comparing the replicas"));
  const bool drifted = has_drifted(context, trainer);
  if (job.members > 1) trainer.leave();

  const double first_loss = mean_of(first.losses);
  const double final_loss = mean_of(std::span(steps.losses).last(count / 4));
  Strings faults;
  if (drifted) faults.push_back(stored_text("its weights differ from the other replicas'"));
  if (!std::isfinite(mean_of(steps.losses))) {
    faults.push_back(stored_text("the loss is not finite"));
  } else if (!(final_loss < first_loss)) {
    faults.push_back(stored_text("the loss did not fall: it went from {} to {}", format_figure(first_loss),
                                 format_figure(final_loss)));
  }

  Recorder recorder(job, context);
  const double jitter = relative_deviation(steps.total_s);
  recorder.put("it_per_s", it_per_s,
               {.iterations = count, .time_us = 1e6 / it_per_s, .it_per_s = it_per_s, .spread = jitter});
  recorder.put("samples_per_s", it_per_s * settings.workload.batch);
  recorder.put("training_tflops", it_per_s * settings.workload.flops_per_step() / 1e12);
  recorder.put("training_jitter", 100 * jitter);
  recorder.put("compute_ms", 1e3 * compute_s);
  recorder.put("exposed_ms", 1e3 * mean_of(steps.exposed_s));
  recorder.put("first_loss", first_loss);
  recorder.put("final_loss", final_loss);
  recorder.put_count("training_faults", faults);
  if (!faults.empty()) recorder.fault(job.test, join(faults));
  return recorder.details();
}

/// Trains in pieces of about 5 ms, and returns the updates made.
std::uint64_t train_until(Trainer& trainer, double end_unix_time, std::uint64_t& piece) {
  std::uint64_t steps = 0;
  do {
    const Stopwatch took;
    trainer.train(piece);
    steps += piece;
    // On a shared GPU most of a piece's time is the wait for its turn, so a piece never shrinks.
    if (took.seconds() < 2.5e-3) piece *= 2;
  } while (unix_time() < end_unix_time);
  return steps;
}

/// One of a level's processes. It also trains before and after the timed part, so that all run throughout.
Json run_process(JobContext& context, const TrainCase& settings, Trainer& trainer) {
  constexpr double margin_s = 0.4;
  if (settings.memory_fraction > 0) trainer.claim_memory(settings.memory_fraction);
  context.begin_step(stored_text("warming up"));
  std::uint64_t piece = settings.on_gpu ? 256 : 1;
  trainer.train(piece);
  const double start = context.share({}).at(0).get<double>() + margin_s;
  context.begin_step(stored_text("training"));
  train_until(trainer, start, piece);
  const Stopwatch clock;
  const std::uint64_t steps = train_until(trainer, start + settings.duration_s, piece);
  const double it_per_s = static_cast<double>(steps) / clock.seconds();
  train_until(trainer, start + settings.duration_s + margin_s, piece);
  if (!std::isfinite(trainer.take_loss())) throw Error("the loss is not finite");
  return {{"it_per_s", it_per_s}};
}

}  // namespace

Json run_training(const Job& job, JobContext& context) {
  const Test test(job.test);
  if (test.is(Role::concurrency) && job.purpose != Job::Purpose::helper) return run_concurrency(job, context);
  auto settings = job.parameters.get<TrainCase>();
  settings.workload.replica = test.is(Role::batch) ? 0 : static_cast<std::uint64_t>(job.position);
  context.begin_step(stored_text("setting up the workload"));
  const GpuTrainerMaker on_gpu = SHAKEDOWN_IF_CUDA(make_gpu_trainer);
  const std::unique_ptr<Trainer> trainer =
      settings.on_gpu ? on_gpu(settings.workload, job.gpu_uuid) : make_cpu_trainer(settings.workload);
  if (test.is(Role::batch)) return run_batch(job, context, settings, *trainer);
  if (test.is(Role::parallel)) return run_parallel(job, context, settings, *trainer);
  return run_process(context, settings, *trainer);
}

}  // namespace shakedown
