#include "bench/collectives/mpi_backend.h"

#include <numeric>

#include "bench/collectives/measure.h"
#include "lib/runner/messenger.h"
#include "lib/runner/supervisor/job_run.h"
#include "test/support/catch.h"

namespace shakedown {

TEST_CASE("every collective and type is right in both placements, whole and split into pieces") {
  Messenger post;
  Job job{.position = post.rank(),
          .members = post.size(),
          .ranks = std::vector<int>(static_cast<std::size_t>(post.size())),
          .last_of_group = true};
  std::iota(job.ranks.begin(), job.ranks.end(), 0);
  // 100 stands in for the limit of an int, which real buffers would need gigabytes to pass.
  for (const std::uint64_t max_count : {std::uint64_t{1} << 30U, std::uint64_t{100}}) {
    const auto worker =
        start_worker_thread(collective_handler([=](const Job&) { return make_mpi_backend(max_count); }));
    for (const std::string& test : collective_names()) {
      for (const std::string& type : data_type_names()) {
        CAPTURE(max_count, test, type);
        job.test = test;
        job.parameters =
            MeasureSettings{.type = type, .sizes = {1000, 5000}, .iterations = 2, .in_place = true};
        JobRun run(*worker, job, 60, {});
        std::optional<Entry> outcome;
        while (!(outcome = run.poll({}))) worker->channel().wait(0.1);
        REQUIRE(outcome->event.kind == EventKind::completed);
        REQUIRE(outcome->samples.size() == 4);
        for (const Sample& sample : outcome->samples) REQUIRE(sample.status == SampleStatus::correct);
      }
    }
    worker->channel().finish_sending();
    while (!worker->fate()) sleep_seconds(0.001);
  }
  post.finalize();
}

}  // namespace shakedown
