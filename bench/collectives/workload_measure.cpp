#include <deque>

#include "bench/collectives/workload.h"
#include "lib/core/clock.h"
#include "lib/model/metric.h"
#include "lib/plan/tiling.h"

namespace shakedown {
namespace {

struct Laps {
  std::uint64_t count = 0;
  double seconds = 0;

  [[nodiscard]] double each_us() const { return 1e6 * seconds / static_cast<double>(count); }
};

/// Repeats `lap` for one phase, by a clock that all members agree on.
Laps fill_a_phase(const JoinedJob& joined, const Work& lap) {
  Laps laps;
  joined.context.begin_operation();
  joined.backend.barrier();
  const Stopwatch phase;
  for (double agreed_s = 0; agreed_s < workload_phase_s; ++laps.count) {
    const Stopwatch clock;
    lap();
    laps.seconds += clock.seconds();
    joined.context.begin_operation();
    agreed_s = 1e-3 * joined.backend.agree_on_max(static_cast<std::uint32_t>(1e3 * phase.seconds()));
  }
  return laps;
}

/// One pattern of a layer.
struct Strand {
  Strand(const JoinedJob& joined, const JobPattern& pattern, std::uint64_t salt)
      : times(pattern.in_the_layer_case()),
        group(group_dealt(joined.job.position, pattern.members, pattern.stride)),
        own{joined.job.position / pattern.stride % pattern.members, pattern.members,
            scramble(joined.job.seed + salt) + static_cast<std::uint64_t>(group)},
        backend(joined.backend.split(group, own.position).release()),
        operation(*backend, parse_collective(pattern.test), type_of(pattern), pattern.bytes, own,
                  backend->reserve(pattern.bytes, BufferRegistration::none)) {}

  int times;
  int group;
  Membership own;
  KeptOnFailure<CollectiveBackend> backend;
  CheckedOperation operation;
};

}  // namespace

Notes measure_overlap(const JoinedJob& joined, const CheckedOperation& operation, ProductLoadMaker make_load,
                      Sample& alone) {
  JobContext& context = joined.context;
  context.begin_step(stored_text("starting the matrix products"));
  // Laps of about 50 ms, between which the links idle for a moment.
  const std::uint32_t batch =
      joined.backend.agree_on_max(static_cast<std::uint32_t>(std::clamp(50e3 / alone.time_us, 1.0, 100.0)));
  operation.spoil_output();
  joined.backend.wait();
  const KeptOnFailure<ProductLoad> load(
      make_load(joined.job, joined.job.parameters.at(overlap_key), ProductLoad::Purpose::mimic_a_job)
          .release());
  // A cold GPU runs faster than its power limit lets it go on.
  sleep_seconds(workload_phase_s);
  if (joined.job.side_by_side) context.await_all_groups();

  context.begin_step(stored_text("timing {} beside matrix products", joined.job.test));
  const ProductLoad::Tally before = load->take();
  const Laps laps = fill_a_phase(joined, [&] {
    for (std::uint32_t done = 0; done < batch; ++done) {
      context.begin_operation();
      operation.enqueue();
    }
    joined.backend.wait();
  });
  const ProductLoad::Tally beside = load->take();
  sleep_seconds(workload_phase_s);
  const ProductLoad::Tally after = load->finish();

  alone.wrong = std::max(alone.wrong, operation.count_wrong());
  if (alone.wrong > 0) alone.status = SampleStatus::wrong;
  Notes notes{.data = {{overlap_figure::time_us, laps.each_us() / batch},
                       {overlap_figure::tflops_alone, after.tflops},
                       {overlap_figure::tflops_beside, beside.tflops}}};
  if (const std::uint64_t wrong = before.wrong + beside.wrong + after.wrong; wrong > 0)
    notes.faults["products"] = stored_text("{} in the matrix products", wrong_values(wrong));
  return notes;
}

Sample measure_layer(const JoinedJob& joined) {
  const auto step = joined.job.parameters.get<JobStep>();
  Sample sample;
  std::deque<Strand> strands;
  for (const JobPattern& pattern : step.patterns) {
    joined.context.begin_step(stored_text("connecting for {}", pattern.test));
    const Strand& strand = strands.emplace_back(joined, pattern, strands.size());
    strand.operation.prepare();
    strand.operation.enqueue();
    sample.wrong += strand.operation.count_wrong();
    strand.operation.prepare();
    sample.bytes += strand.operation.geometry().bytes * static_cast<std::uint64_t>(strand.times);
  }

  joined.context.begin_step(stored_text("timing {}", joined.job.test));
  const Laps laps = fill_a_phase(joined, [&] {
    for (const Strand& strand : strands) {
      joined.context.begin_operation();
      for (int done = 0; done < strand.times; ++done) strand.operation.enqueue();
      if (step.in_turns) strand.backend->wait();
    }
    for (const Strand& strand : strands) strand.backend->wait();
  });
  for (const Strand& strand : strands) sample.wrong += strand.operation.count_wrong();
  joined.context.begin_step(stored_text("closing the communicator"));
  for (const Strand& strand : strands) strand.backend->leave();

  sample.status = sample.wrong > 0 ? SampleStatus::wrong : SampleStatus::correct;
  sample.iterations = laps.count;
  sample.time_us = laps.each_us();
  sample.it_per_s = 1e6 / sample.time_us;
  sample.unix_time = unix_time();
  return sample;
}

}  // namespace shakedown
