#pragma once

#include "bench/collectives/backend.h"
#include "lib/runner/supervisor/job_run.h"
#include "test/support/catch.h"

namespace shakedown {

/// The real rows, and those of the collectives that are only read from logs with a call filled in.
inline const CollectiveTraits& row_with_a_call(std::string_view name) {
  static std::map<std::string_view, CollectiveTraits> rows;
  const CollectiveTraits& real = traits_of_collective(name);
  CollectiveTraits& row = rows.try_emplace(real.name.value, real).first->second;
  if (!row.call) row.call.emplace(row.sums ? Call::reduce : Call::exchange);
  return row;
}

/// Runs each row in each type and both placements on a thread, and gives every sample to `check`.
inline void run_every_collective(
    Job job, const std::function<std::unique_ptr<CollectiveBackend>(const Job&)>& make_backend,
    const std::function<void(const Sample&)>& check) {
  const auto worker = start_worker_thread(collective_handler(make_backend, row_with_a_call));
  const JobRun::Listener alone{[&](const Json& value) {
    worker->channel().post(Packet::Type::shared, std::map<int, Json>{{0, value}});
  }};
  for (const CollectiveTraits& row : collectives()) {
    for (const std::string& type : data_type_names()) {
      job.test = row.name;
      job.last_of_group = type == data_type_names().back();
      CAPTURE(job.test, type);
      job.parameters =
          MeasureSettings{.type = type, .sizes = {1000, 5000}, .iterations = 2, .in_place = true};
      JobRun run(*worker, job, 60, {});
      std::optional<Entry> outcome;
      while (!(outcome = run.poll(alone))) worker->channel().wait(0.1);
      INFO(to_text(outcome->details));
      REQUIRE(outcome->event.kind == EventKind::completed);
      REQUIRE(outcome->samples.size() == 4);
      for (const Sample& sample : outcome->samples) check(sample);
    }
  }
  worker->channel().finish_sending();
  while (!worker->fate()) sleep_seconds(0.001);
}

}  // namespace shakedown
