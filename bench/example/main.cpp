// A whole benchmark: how fast the host copies memory. docs/extending.md walks through it.

#include <cstring>
#include <numeric>

#include "lib/core/clock.h"
#include "lib/core/statistics.h"
#include "lib/runner/check.h"

namespace shakedown {
namespace {

std::vector<Metric> copy_metrics() {
  const Advice advice{stored_text("a missing, slow or faulty memory module, or other work on the host"),
                      stored_text("Compare dmidecode -t memory with a good node's")};
  return {{"copy_bandwidth", "GB/s", BetterDirection::more, advice},
          {"copy_errors", "", BetterDirection::none, advice}};
}

std::string in_a_rehearsal(const Cluster& cluster) {
  return cluster.rehearsal ? stored_text("the hosts of a rehearsal share their memory") : "";
}

void measure_copy(const CheckJob& item) {
  const std::uint64_t bytes = item.job.parameters.at("bytes");
  std::vector<std::uint64_t> source(bytes / sizeof(std::uint64_t));
  std::vector<std::uint64_t> copy(source.size());
  std::vector<double> rates;
  std::uint64_t wrong = 0;
  item.context.begin_step(stored_text("copying {}", format_size(bytes)));
  for (std::uint64_t pass = 0; pass < 7; ++pass) {
    // New values for each pass, so that a word which is not copied is sure to be wrong.
    std::iota(source.begin(), source.end(), item.job.seed + pass);
    item.context.share({});  // The ranks of a host start together.
    const Stopwatch clock;
    std::memcpy(copy.data(), source.data(), bytes);
    rates.push_back(static_cast<double>(bytes) / clock.seconds() / 1e9);
    for (std::size_t at = 0; at < copy.size(); ++at) wrong += copy[at] != item.job.seed + pass + at ? 1U : 0U;
  }
  item.recorder.put("copy_bandwidth", median(rates), {.bytes = bytes, .spread = relative_deviation(rates)});
  item.recorder.put_wrong("copy_errors", wrong);
}

Check copy_check() {
  const auto bytes = std::make_shared<std::uint64_t>(256 * mib);
  const auto set_size = [bytes](const std::string& text) {
    *bytes = parse_size(text);
    if (*bytes == 0 || *bytes % kib != 0) throw Error("{} is not a whole number of KiB above zero", text);
  };
  const auto plan = [bytes](CheckPlanner& planner) {
    const double estimate_s = 1 + static_cast<double>(*bytes) / 1e8;
    planner.add(RankChoice::every_rank, estimate_s).parameters["bytes"] = *bytes;
  };
  return {.name = "host_copy",
          .metrics = copy_metrics,
          .obstacle = in_a_rehearsal,
          .plan = plan,
          .measure = measure_copy,
          .options = {{"--size", "SIZE", "Of each rank's two buffers (256M)", set_size}}};
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
  using namespace shakedown;
  const CheckSuite suite{"example",
                         {"Measures how fast each rank copies host memory.", {"mpirun -np 2 example"}},
                         {copy_check()}};
  return run_program(check_program(suite), argc, argv);
}
