#include <cmath>

#include "bench/collectives/timing.h"
#include "bench/collectives/workload.h"
#include "lib/core/clock.h"
#include "lib/core/statistics.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(MeasureSettings, type, sizes, iterations, budget_s, warmups, in_place, graph,
                      register_buffers, graph_launches, windows, settles)

namespace {

constexpr double max_warm_up_after_connecting_s = 0.03;

/// Checks and times one size in one placement.
class PointRun {
 public:
  PointRun(CollectiveBackend& backend, JobContext& context, const Job& job, const CollectiveTraits& traits,
           const MeasureSettings& settings, Buffers buffers, std::uint64_t requested_bytes, bool in_place)
      : backend_(backend),
        context_(context),
        job_(job),
        settings_(settings),
        operation_(backend, traits, parse_data_type(settings.type), requested_bytes,
                   {job.position, job.members, job.seed + 2 * requested_bytes + (in_place ? 1 : 0)}, buffers,
                   in_place) {
    const std::string size = format_size(operation_.geometry().bytes);
    label_ =
        in_place ? stored_text("{} of {} in place", job.test, size) : stored_text("{} of {}", job.test, size);
  }

  [[nodiscard]] const CheckedOperation& operation() const { return operation_; }

  /// NCCL connects on first use, which is slow and is where a bad link shows first.
  void connect() {
    context_.begin_step(stored_text("connecting for {}", job_.test));
    Stopwatch clock;
    run_once();
    context_.begin_operation();
    backend_.barrier();
    // Operations are some microseconds slower just after new connections were made. If there were none, this
    // is over at once.
    const double busy_s = std::min(clock.seconds(), max_warm_up_after_connecting_s);
    clock.restart();
    while (backend_.agree_on_max(clock.seconds() < busy_s ? 1 : 0) != 0) {
    }
  }

  Sample measure() {
    double probe_s = check();
    context_.begin_step(stored_text("timing {}", label_));
    if (settings_.warmups > 1) probe_s = std::min(probe_s, warm_up(settings_.warmups - 1));
    if (job_.side_by_side) context_.await_all_groups();
    const Timing timing =
        settings_.iterations > 0 ? time(settings_.iterations, probe_s) : time_to_budget(probe_s);

    Sample sample;
    sample.status = wrong_ > 0    ? SampleStatus::wrong
                    : checkable() ? SampleStatus::correct
                                  : SampleStatus::unchecked;
    sample.series = operation_.in_place() ? 1 : 0;
    sample.bytes = operation_.geometry().bytes;
    sample.count = operation_.geometry().count;
    sample.iterations = timing.iterations;
    sample.wrong = wrong_;
    sample.time_us = timing.each_s() * 1e6;
    sample.it_per_s = 1 / timing.each_s();
    sample.algbw_gb_s = algbw_gb_s(sample.bytes, sample.time_us);
    sample.busbw_gb_s = sample.algbw_gb_s * operation_.traits().bus_factor(job_.members);
    sample.spread = relative_deviation(timing.laps_s);
    sample.unix_time = unix_time();
    return sample;
  }

  /// The seconds that each of some more operations takes, ascending. A time stamp between two slows them, so
  /// these are no part of the sample.
  std::vector<double> time_singly(std::uint64_t wanted) {
    const auto count = static_cast<std::uint32_t>(wanted);
    context_.begin_step(stored_text("timing {}", label_));
    context_.begin_operation();
    backend_.barrier();
    // The first would also hold the wait for the last rank to start.
    enqueue(0, 1);
    backend_.mark_lap();
    for (std::uint32_t iteration = 1; iteration <= count; ++iteration) {
      enqueue(iteration, iteration + 1);
      backend_.mark_lap();
    }
    wait();
    std::vector<double> each_s = backend_.lap_seconds();
    std::ranges::sort(each_s);
    return each_s;
  }

 private:
  [[nodiscard]] bool checkable() const {
    return !operation_.in_place() || backend_.defines_in_place(operation_.traits());
  }

  /// Returns how long it took.
  double run_once() {
    const Stopwatch clock;
    context_.begin_operation();
    operation_.enqueue();
    wait();
    return clock.seconds();
  }

  /// Queued back to back, like the timed operations. Returns how long each took.
  double warm_up(std::uint32_t count) {
    const Stopwatch clock;
    enqueue(1, count + 1);
    wait();
    return clock.seconds() / count;
  }

  void wait() {
    context_.begin_operation();  // Sets a rank that has queued everything apart from one that has not.
    backend_.wait();
  }

  /// One checked operation, which is also the first warm-up. Returns how long it took.
  double check() {
    context_.begin_step(stored_text("preparing {}", label_));
    operation_.prepare();
    context_.begin_step(stored_text("checking {}", label_));
    const double probe_s = run_once();
    if (checkable()) wrong_ = operation_.count_wrong();
    return probe_s;
  }

  /// Times a few operations, and then up to twice more as many as the reading still needs.
  Timing time_to_budget(double probe_s) {
    // Two long operations are two laps, and show whether more are needed.
    const bool is_long = settles() && backend_.agree_on_max(probe_s < 3 * min_lap_s ? 1 : 0) == 0;
    Timing timing = time(is_long ? 2 : min_iterations, probe_s);
    for (int round = 0; round < (settles() ? 2 : 1); ++round) {
      // Either figure alone may hold a hiccup. All ranks must settle on one count, or they would deadlock.
      const double own_ns = std::min({probe_s, timing.each_s(), 2.0}) * 1e9;
      const double each_s = 1e-9 * std::max(1U, backend_.agree_on_max(static_cast<std::uint32_t>(own_ns)));
      const double busbw_gb_s = algbw_gb_s(operation_.geometry().bytes, each_s * 1e6) *
                                operation_.traits().bus_factor(job_.members);
      const std::uint32_t needed = backend_.agree_on_max(iterations_needed(
          timing, each_s, settings_.budget_s, settles() && !is_near_its_limit(busbw_gb_s, job_.limit)));
      if (needed < 2 * timing.iterations) break;
      // The first few are mostly the time that it takes to start, and so they do not count.
      if (round == 0 && !is_long) timing = {};
      timing.add(time(needed - static_cast<std::uint32_t>(timing.iterations), each_s));
    }
    return timing;
  }

  /// Groups that load the same links must all keep going. A graph's launches are counted by the user.
  [[nodiscard]] bool settles() const { return settings_.settles && !job_.side_by_side && !settings_.graph; }

  /// Operations `first` to `end`. Each uses the next part of the buffers, so that no cache flatters it.
  void enqueue(std::uint32_t first, std::uint32_t end) {
    const std::uint64_t parts = settings_.sizes.back() / operation_.geometry().bytes;
    for (std::uint32_t iteration = first; iteration < end; ++iteration) {
      context_.begin_operation();
      operation_.enqueue(iteration % parts * operation_.geometry().bytes);
    }
  }

  /// As nccl-tests does it: a barrier, then a host clock around operations queued back to back.
  Timing time(std::uint32_t iterations, double estimate_s) {
    const Work graph = settings_.graph ? backend_.as_graph([&] { enqueue(0, iterations); }) : Work();
    // A lap is some of the operations, or some of the graph's launches.
    const std::uint32_t units = graph ? settings_.graph_launches : iterations;
    const std::uint64_t total = std::uint64_t{iterations} * (graph ? units : 1);
    const auto affordable = static_cast<std::uint32_t>(
        std::min<double>(static_cast<double>(total) * estimate_s / min_lap_s, max_laps));
    const std::uint32_t laps = std::max(std::min(affordable, units), 1U);
    const auto boundary = [&](std::size_t lap) { return static_cast<std::uint32_t>(units * lap / laps); };
    if (!operation_.in_place()) operation_.spoil_output();
    context_.begin_operation();
    backend_.barrier();

    if (laps > 1) backend_.mark_lap();
    const Stopwatch clock;
    for (std::uint32_t lap = 0; lap < laps; ++lap) {
      if (!graph) enqueue(boundary(lap), boundary(lap + 1));
      for (std::uint32_t launch = boundary(lap); graph && launch < boundary(lap + 1); ++launch) graph();
      if (laps > 1) backend_.mark_lap();
    }
    wait();
    Timing timing{total, clock.seconds(), backend_.lap_seconds()};
    for (std::size_t lap = 0; lap < timing.laps_s.size(); ++lap)
      timing.laps_s[lap] /= boundary(lap + 1) - boundary(lap);
    // Some ranks finish early. Their check must not slow those that are still being timed.
    context_.begin_operation();
    backend_.barrier();
    // Out of place the input is intact, so the timed operations are checked too: some faults need load.
    if (!operation_.in_place()) wrong_ = std::max(wrong_, operation_.count_wrong());
    return timing;
  }

  CollectiveBackend& backend_;
  JobContext& context_;
  const Job& job_;
  const MeasureSettings& settings_;
  CheckedOperation operation_;
  std::string label_;
  std::uint64_t wrong_ = 0;
};

/// Where a case's time went, in seconds, by part.
using Breakdown = std::map<std::string, double>;

/// As `Trial::add_tails` reads it.
Json tail_row(std::uint32_t point, const std::vector<double>& sorted_s) {
  const auto at = [&](std::size_t percent) {
    return std::round(1e8 * sorted_s[(sorted_s.size() * percent + 99) / 100 - 1]) / 100;
  };
  return Json::array({point, at(50), at(99), at(100)});
}

BufferRegistration registration_for(const MeasureSettings& settings) {
  if (settings.windows) return BufferRegistration::windows;
  return settings.register_buffers ? BufferRegistration::buffers : BufferRegistration::none;
}

/// The sizes for which NCCL has a symmetric kernel. It falls back to its usual ones without a word.
Json symmetric_sizes(CollectiveBackend& backend, const Job& job, const CollectiveTraits& traits,
                     const MeasureSettings& settings, Buffers buffers) {
  Json sizes = Json::array();
  for (const std::uint64_t size : settings.sizes) {
    const CheckedOperation operation(backend, traits, parse_data_type(settings.type), size,
                                     {job.position, job.members}, buffers);
    if (backend.is_symmetric([&] { operation.enqueue(); })) sizes.push_back(operation.geometry().bytes);
  }
  return sizes;
}

/// Returns the job's details. Earlier jobs have left data in `filled_bytes` of the buffers.
Json measure_sizes(CollectiveBackend& backend, JobContext& context, const Job& job,
                   const CollectiveTraits& traits, ProductLoadMaker make_load, std::uint64_t& filled_bytes,
                   Breakdown& seconds) {
  const auto settings = job.parameters.get<MeasureSettings>();
  const std::uint64_t most_singly = settings.settles ? 100 : max_single_operations;
  const std::uint64_t largest = settings.sizes.back();
  Stopwatch part;
  context.begin_step(stored_text("allocating two buffers of {}", format_size(largest)));
  const Buffers buffers = backend.reserve(largest, registration_for(settings));
  // Zeros can travel faster than data, so the parts that only timed operations touch are filled too.
  const DataType type = parse_data_type(settings.type);
  const Pattern filler{Pattern::Kind::contribution, type, job.seed, 1, 0, 1, 0, largest / bytes_of(type)};
  if (largest > filled_bytes) {
    filled_bytes = largest;
    backend.write(filler, buffers.send, false);
    backend.write(filler, buffers.receive, false);
  }
  PointRun(backend, context, job, traits, settings, buffers, settings.sizes.front(), false).connect();
  if (job.has_company) context.await_all_groups();
  seconds["connect"] = part.seconds();
  Json details = Json::object();

  part.restart();
  std::uint32_t point = 0;
  std::vector<std::pair<std::uint64_t, Sample>> small;
  for (const std::uint64_t size : settings.sizes) {
    for (const bool in_place : {false, true}) {
      if (in_place && !settings.in_place) continue;
      PointRun run(backend, context, job, traits, settings, buffers, size, in_place);
      Sample sample = run.measure();
      sample.point = point++;
      if (job.parameters.contains(overlap_key))
        details["notes"] = measure_overlap({backend, context, job}, run.operation(), make_load, sample);
      context.emit(sample);
      if (size <= largest_small_size && !settings.graph) small.emplace_back(size, sample);
      seconds["timed"] += sample.time_us * 1e-6 * static_cast<double>(sample.iterations);
    }
  }
  // Last, since their events slow the operations that are timed next.
  for (const auto& [size, sample] : small) {
    const std::vector<double> each_s =
        PointRun(backend, context, job, traits, settings, buffers, size, sample.series == 1)
            .time_singly(std::min(sample.iterations, most_singly));
    if (!each_s.empty()) details["tails"].push_back(tail_row(sample.point, each_s));
  }
  if (settings.windows) {
    context.begin_step(stored_text("looking for symmetric kernels"));
    details["notes"]["data"][symmetric_sizes_key] = symmetric_sizes(backend, job, traits, settings, buffers);
  }
  seconds["check"] = part.seconds() - seconds["timed"];
  return details;
}

}  // namespace

JobHandler collective_handler(std::function<std::unique_ptr<CollectiveBackend>(const Job&)> make_backend,
                              decltype(&parse_collective) traits_of, ProductLoadMaker make_load) {
  return [traits_of, make_load, make_backend = std::move(make_backend),
          backend = std::shared_ptr<CollectiveBackend>(), filled_bytes = std::uint64_t{0},
          joined = false](const Job& job, JobContext& context) mutable {
    Breakdown seconds;
    Stopwatch part;
    context.begin_step(stored_text("opening the device"));
    if (!backend) backend = make_backend(job);
    seconds["open"] = part.seconds();
    part.restart();
    if (!std::exchange(joined, true)) backend->join(job, context);
    seconds["join"] = part.seconds();
    Json details = Json::object();
    if (job.test == layer_test) {
      context.emit(measure_layer({*backend, context, job}));
    } else {
      details = measure_sizes(*backend, context, job, traits_of(job.test), make_load, filled_bytes, seconds);
    }
    if (job.last_of_group) {
      part.restart();
      context.begin_step(stored_text("closing the communicator"));
      if (!backend->abandon()) {
        if (job.has_company) context.await_all_groups();
        backend->leave();
      }
      joined = false;
      seconds["leave"] = part.seconds();
    }
    for (auto& [name, value] : seconds) value = std::round(value * 1e4) / 1e4;
    details["seconds"] = seconds;
    return details;
  };
}

}  // namespace shakedown
