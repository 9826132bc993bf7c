// Writes made-up results files that are larger than any test bed.

#include <random>

#include "lib/core/error.h"
#include "test/support/simulation.h"

namespace shakedown {
namespace {

/// 8,192 ranks, with `cases` cases of 25 sizes over all of them.
void write_large_file(const Path& path, int cases) {
  Manifest manifest = simulated_manifest(simulated_cluster({1024, 8}, 8),
                                         "--nodes all --gpus 8 --pxn on --collectives allreduce -b 1K");
  const Case first = manifest.plan.cases.at(0);
  for (int copy = 1; copy < cases; ++copy) {
    manifest.plan.cases.emplace_back(first).variant = fmt::format("repeat{}", copy);
  }
  simulate_run(path, manifest, {[](const Case&, const std::vector<int>&) { return 350.0; }, {}});
}

/// A search of 1,024 hosts with 2% noise, in which one GPU slows each of ten hosts by 20%.
void write_search(const Path& path, int seed) {
  std::mt19937 random(static_cast<unsigned>(seed));
  std::vector<int> bad_ranks;
  Strings bad_hosts;
  while (bad_hosts.size() < 10) {
    const int rank = std::uniform_int_distribution(0, 8191)(random);
    if (has(bad_hosts, fmt::format("node{}", rank / 8))) continue;
    bad_ranks.push_back(rank);
    bad_hosts.push_back(fmt::format("node{}", rank / 8));
  }
  const auto busbw = [&](const Case& planned, const std::vector<int>& ranks) {
    const bool slow =
        std::find_first_of(ranks.begin(), ranks.end(), bad_ranks.begin(), bad_ranks.end()) != ranks.end();
    return (planned.diagnostic ? 46 : 480) * (slow ? 0.8 : 1) * std::normal_distribution(1.0, 0.02)(random);
  };
  const std::size_t rounds =
      simulate_run(path, simulated_manifest(simulated_cluster({1024, 8}, 8), "--locate"), {busbw, {}});
  print_line(to_text({{"rounds", rounds}, {"bad_hosts", bad_hosts}, {"bad_ranks", bad_ranks}}));
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
  using namespace shakedown;
  try {
    const Strings arguments(argv + 1, argv + argc);
    if (arguments.size() != 3 || !has(Strings{"large", "search"}, arguments[0])) {
      throw Error("usage: simulate large FILE CASES | simulate search FILE SEED");
    }
    (arguments[0] == "large" ? write_large_file : write_search)(arguments[1], parse_integer(arguments[2], 1));
    return 0;
  } catch (const std::exception& error) {
    print_problem("simulate", error.what());
    return 2;
  }
}
