#include "launch/acceptance/plan.h"

#include <fmt/ranges.h>

#include <set>

#include "lib/model/collective.h"
#include "lib/plan/plan.h"

namespace shakedown {
namespace {

/// Whether the profile says what it requires, and that is neither GPUs nor this kind of test.
bool does_without(const std::optional<Profile>& stated, Scope scope) {
  if (!stated) return false;
  const Profile& profile = *stated;
  std::vector<Selector> named = profile.required;
  bool requires_some = !named.empty();
  for (const Limit& limit : profile.limits) {
    named.push_back(limit.selector);
    requires_some = requires_some || limit.required;
  }
  const auto asks = [&](const Selector& selector) {
    return !selector.undeclared && ((scope == Scope::node && selector.program == "node_check") ||
                                    std::ranges::any_of(selector.tests, [&](const Test& test) {
                                      return test.is(scope) && test->program.empty();
                                    }));
  };
  return requires_some && !profile.needs_gpus && profile.required_items.empty() &&
         std::ranges::none_of(named, asks);
}

/// What the clauses ask of the programs beyond what those do by default.
struct Demands {
  std::set<int> nodes;
  std::set<int> gpus;
  std::set<std::uint64_t> sizes;
  std::set<std::string> variants;
  Strings rdma_tests;
  std::set<std::string> patterns;
  double stress_s = 0;
  double corruption_s = 0;
  /// The tests that every pair of hosts must run.
  Strings rdma_on_all_pairs;
  Strings collectives_on_all_pairs;

  Demands(const std::optional<Profile>& profile, std::size_t hosts, int gpus_each) {
    for (const Limit* limit : clauses_of(profile)) {
      for (const Test& test : limit->selector.tests) {
        if (test == "stress_duration") stress_s = std::max(stress_s, limit->value);
        if (test == "corruption_duration") corruption_s = std::max(corruption_s, limit->value);
        if (test.is(Scope::rdma) && test.has_peers()) add_rdma(*limit, test);
        if (test.is(Scope::collective) && limit->selector.program != "node_check")
          add_collective(*limit, test, static_cast<int>(hosts), gpus_each);
      }
    }
  }

  void add_rdma(const Limit& limit, const Test& test) {
    add_once(rdma_tests, test.name());
    if (!limit.selector.variant.empty()) patterns.insert(limit.selector.variant);
    if (limit.all_pairs) add_once(rdma_on_all_pairs, test.name());
  }

  void add_collective(const Limit& limit, const Test& test, int hosts, int gpus_each) {
    const auto add_count = [](std::set<int>& counts, const CountSet& wanted, std::initializer_list<int> usual,
                              int most) {
      if (wanted.all ||
          std::ranges::any_of(usual, [&](int count) { return count <= most && wanted.includes(count); }))
        return;
      if (wanted.ranges[0].least <= most) counts.insert(wanted.ranges[0].least);
    };
    add_count(nodes, limit.selector.nodes, {1, 2, hosts}, hosts);
    add_count(gpus, limit.selector.gpus_per_node, {1, 2, 4, 8, gpus_each}, gpus_each);
    if (limit.statistic.kind == Statistic::Kind::size) sizes.insert(limit.statistic.bytes);
    variants.insert(limit.selector.variant);
    if (limit.all_pairs) add_once(collectives_on_all_pairs, test.name());
  }

  [[nodiscard]] std::string duration_flags(bool quick) const {
    return (stress_s > (quick ? 0 : 1800) ? fmt::format("--stress-duration {} ", stress_s) : "") +
           (corruption_s > (quick ? 0 : 120) ? fmt::format("--corruption-duration {} ", corruption_s) : "");
  }

  [[nodiscard]] std::string size_flags() const {
    return sizes.empty() ? "" : fmt::format(" --also-sizes {}", fmt::join(sizes, ","));
  }

  [[nodiscard]] std::string matrix_flags(int gpus_each) const {
    std::string flags;
    if (!nodes.empty()) flags += fmt::format(" --nodes 1,2,{},all", fmt::join(nodes, ","));
    std::set<int> counts = gpus;
    for (const int usual : {1, 2, 4, 8})
      if (usual < gpus_each) counts.insert(usual);
    if (!gpus.empty()) flags += fmt::format(" --gpus {},all", fmt::join(counts, ","));
    if (variants.contains("pxn_off")) flags += " --pxn on,off";
    if (variants.contains(mnnvl_off_variant)) flags += " --mnnvl on,off";
    return flags;
  }

  /// The full preset has every test, and all patterns but two.
  [[nodiscard]] std::string rdma_flags(bool quick, std::size_t hosts) const {
    Strings tests{"ib_write_bw", "ib_read_bw", "ib_write_lat", "ib_read_lat"};
    const std::size_t usual = tests.size();
    for (const std::string& test : rdma_tests) add_once(tests, test);
    std::set<std::string> all = patterns;
    all.insert(hosts > 1 ? "one_rail" : "loopback");
    if (!quick && hosts > 1) all.insert({"all_rails", "bidirectional"});
    return (quick && tests.size() > usual ? " --tests " + join(tests, ",") : "") +
           (patterns.empty() ? "" : fmt::format(" --patterns {}", fmt::join(all, ",")));
  }
};

}  // namespace

std::vector<const Limit*> clauses_of(const std::optional<Profile>& profile) {
  std::vector<const Limit*> clauses;
  for (const Limit& limit : profile ? std::span(profile->limits) : std::span<const Limit>())
    if (limit.required || limit.all_pairs || !limit.clause.empty()) clauses.push_back(&limit);
  return clauses;
}

Stages plan_stages(const AcceptOptions& options, const std::optional<Profile>& profile, std::size_t hosts) {
  using enum Stage::When;
  const bool gpus = options.gpus > 0;
  const bool quick = options.preset == "quick";
  const int ranks = std::max(options.gpus, 1);
  const Demands demands(profile, hosts, ranks);
  const std::string sweep = quick ? " --config quick " : " ";
  const std::string backend = gpus ? " " : " --backend mpi ";
  // The user's flags come last and win, except over what makes a stage.
  const std::string nccl =
      backend + (gpus ? "" : "-b 1M -e 4M") + demands.size_flags() + " " + options.nccl_flags;
  Stages stages;
  const auto add = [&](const char* name, int ranks_each, const std::string& line,
                       Stage::When when = always) -> Stage& {
    return stages.emplace_back(Stage{name, ranks_each, split(line, " \t\n"), when});
  };
  const bool checks_nodes = gpus || !does_without(profile, Scope::node);
  const std::string node_check = "node_check" + sweep + demands.duration_flags(quick) + options.node_flags;
  const bool in_parts = checks_nodes && !options.node_check_is_whole;
  if (checks_nodes) add("node_check", ranks, node_check + (in_parts ? " --part short" : ""));
  if (gpus || !does_without(profile, Scope::rdma)) {
    add("rdma_matrix", 1,
        "rdma_matrix" + sweep + demands.rdma_flags(quick, hosts) + " " + options.rdma_flags);
  }
  if (gpus) {
    add("rdma_gpu", 1,
        "rdma_matrix --tests ib_write_bw --patterns basic" + sweep + options.rdma_flags + " --memory gpu",
        after_rdma);
  }
  if (hosts > 2 && !demands.rdma_on_all_pairs.empty()) {
    add("rdma_pairs", 1,
        "rdma_matrix" + sweep + options.rdma_flags + " --all-pairs --tests " +
            join(demands.rdma_on_all_pairs, ","),
        after_rdma);
  }
  add("nccl_matrix", ranks, "nccl_matrix" + sweep + demands.matrix_flags(ranks) + nccl);
  if (ranks > 1 && hosts > 1) {
    add("rail_aligned", ranks,
        "nccl_matrix --rail-aligned --collectives allreduce" + sweep + nccl + " --gpus all",
        after_the_network);
  }
  if (hosts > 2 && !demands.collectives_on_all_pairs.empty()) {
    add("nccl_pairs", ranks,
        "nccl_matrix --all-pairs" + nccl + " --nodes 2 --collectives " +
            join(demands.collectives_on_all_pairs, ","));
  }
  if (hosts > 1) {
    add("locate", ranks, "nccl_matrix --locate" + nccl + " --nodes 2 --gpus all --collectives allreduce",
        after_a_miss);
  }
  if (!options.workload.empty())
    add("workload", ranks, "nccl_matrix" + backend + "--workload").words.push_back(options.workload);
  if (!options.directory.empty()) {
    // All ranks tell each other their times, which grows with their square.
    constexpr int most_ranks = 1024;
    Stage& storage = add("storage_check", std::clamp(most_ranks / static_cast<int>(hosts), 1, ranks),
                         "storage_check" + sweep);
    if (!options.workload.empty())
      storage.words.insert(storage.words.end(), {"--workload", options.workload});
    storage.add(options.storage_flags);
    storage.words.insert(storage.words.end(), {"--directory", options.directory});
  }
  if (in_parts) {
    add("dcgm", ranks, node_check + " --part dcgm").is_long = true;
    add("stress", ranks, node_check + " --part stress").is_long = true;
  }
  if (options.soak_s > 0) {
    add("soak_check", ranks, fmt::format("soak_check --duration {}s{}", options.soak_s, backend)).is_long =
        true;
  }
  return stages;
}

}  // namespace shakedown
