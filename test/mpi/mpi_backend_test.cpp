#include <numeric>

#include "bench/collectives/backend.h"
#include "lib/runner/messenger.h"
#include "test/support/every_collective.h"

namespace shakedown {

TEST_CASE("every collective and type is right in both placements, whole and split into pieces") {
  Messenger post;
  Job job{.position = post.rank(),
          .members = post.size(),
          .ranks = std::vector<int>(static_cast<std::size_t>(post.size()))};
  std::iota(job.ranks.begin(), job.ranks.end(), 0);
  // 100 stands in for the limit of an int, which real buffers would need gigabytes to pass.
  for (const std::uint64_t max_count : {std::uint64_t{1} << 30U, std::uint64_t{100}}) {
    CAPTURE(max_count);
    run_every_collective(
        job, [=](const Job&) { return make_mpi_backend(max_count); },
        [](const Sample& sample) { REQUIRE(sample.status == SampleStatus::correct); });
  }
  post.finalize();
}

}  // namespace shakedown
