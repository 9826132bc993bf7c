// Writes made-up results files that are larger than any test bed.

#include <random>

#include "lib/core/error.h"
#include "lib/core/hash.h"
#include "lib/model/collective.h"
#include "test/support/fleet.h"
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

/// The single-node results of a cluster like that of fixtures/collectives.csv.
void write_reference(const Path& folder, int /*hosts*/) {
  std::filesystem::create_directories(folder);
  simulate_node_check(folder / "node_check.h5", reference_cluster(), "", as_in_the_reference);
}

/// A whole acceptance with 1% noise, in which node5 has slow memory, node17 a slow port, node40 a dead one
/// and node66 slow collectives.
void write_fleet(const Path& folder, int hosts) {
  const Departures faults = [](const FigurePlace& place, double healthy) {
    const bool rdma = place.name.starts_with("ib_");
    const auto at = [&](int host, int device) {
      return place.device == device && (place.host == host || (rdma && place.partner == host));
    };
    if (rdma && at(40, 6)) return unknown;
    if ((place.name.starts_with("hbm_") && at(5, 2)) || (place.name.ends_with("_bw") && at(17, 3))) {
      return 0.7 * healthy;
    }
    const bool speed = place.name.starts_with("gemm_") || place.name.starts_with("stress_t") || rdma ||
                       place.name.starts_with("hbm_") || contains(place.name, "host") ||
                       place.name == "peer_bandwidth";
    const double chance = uniform_from(
        scramble(static_cast<std::uint64_t>(place.host) << 8U | static_cast<std::uint64_t>(place.device)));
    return speed ? healthy * (0.99 + 0.02 * chance) : healthy;
  };
  std::filesystem::create_directories(folder);
  Cluster cluster = simulated_cluster({hosts, 8}, 8);
  simulate_node_check(folder / "node_check.h5", cluster, "--nccl-stepfactor 2048", faults);

  const auto busbw = [](const Case& planned, const std::vector<int>& ranks) {
    const double usual = planned.test == "allreduce"
                             ? std::min(48.0 * std::pow(planned.gpus_per_node, 1.2), 470.0)
                             : 46 + 5.0 * planned.gpus_per_node;
    return usual * (has(ranks, 8 * 66) ? 0.6 : 1) * (planned.variant == "pxn_off" ? 0.9 : 1);
  };
  const auto add_latency = [](const Case&, int, Entry& entry) {
    for (Sample& sample : entry.samples) sample.time_us += 40;
  };
  simulate_run(folder / "nccl_matrix.h5",
               simulated_manifest(cluster, "--collectives allreduce,alltoall --nodes 2 -b 1M -e 4G -f 8"),
               {busbw, add_latency});

  // As accept starts it, with one rank on each host.
  cluster.ranks.clear();
  for (Host& host : cluster.hosts) {
    host.ranks = {static_cast<int>(cluster.ranks.size())};
    cluster.ranks.push_back({host.ranks[0], 0});
  }
  simulate_rdma_matrix(folder / "rdma_matrix.h5", cluster, "--patterns basic --tests ib_write_bw,ib_read_lat",
                       faults);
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
    const std::map<std::string, void (*)(const Path&, int)> writers{{"large", write_large_file},
                                                                    {"search", write_search},
                                                                    {"reference", write_reference},
                                                                    {"fleet", write_fleet}};
    if (arguments.size() != 3 || !writers.contains(arguments[0])) {
      throw Error(
          "usage: simulate large FILE CASES | search FILE SEED | reference FOLDER 2 | fleet FOLDER HOSTS");
    }
    writers.at(arguments[0])(arguments[1], parse_integer(arguments[2], 1));
    return 0;
  } catch (const std::exception& error) {
    print_problem("simulate", error.what());
    return 2;
  }
}
