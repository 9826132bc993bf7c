#include <fmt/ranges.h>

#include "bench/collectives/estimates.h"
#include "bench/collectives/matrix.h"
#include "bench/collectives/workload.h"
#include "lib/cluster/ports.h"

namespace shakedown {
namespace {

void refuse_other_choices(const Sweep& sweep) {
  const MeasureSettings& settings = sweep.settings;
  for (const auto& [flag, given] :
       std::initializer_list<std::pair<const char*, bool>>{{"--collectives", !sweep.collectives.empty()},
                                                           {"--nodes", !sweep.nodes.empty()},
                                                           {"--gpus", !sweep.gpus.empty()},
                                                           {"-b", sweep.min_bytes.has_value()},
                                                           {"--pxn", !sweep.pxn.empty()},
                                                           {"--mnnvl", !sweep.mnnvl.empty()},
                                                           {"--variant", !sweep.variants.empty()},
                                                           {"--locate", sweep.locate},
                                                           {"--all-pairs", sweep.all_pairs},
                                                           {"--rail-aligned", sweep.rail_aligned},
                                                           {"--in-place", settings.in_place},
                                                           {"--graph", settings.graph},
                                                           {"--register", settings.register_buffers},
                                                           {"-d", settings.type != MeasureSettings{}.type}}) {
    if (given)
      throw Error("a workload chooses its own groups and operations, so --workload takes no {}", flag);
  }
}

class WorkloadPlanner {
 public:
  WorkloadPlanner(const Sweep& sweep, const Cluster& cluster) : sweep_(sweep), cluster_(cluster) {
    TrainingJob job = sweep.workload.value();
    if (!sweep.layout.empty()) apply_layout(sweep.layout, job.parallel);
    try {
      step_ = step_of(job, {cluster.host_count(), cluster.ranks_per_host()});
    } catch (const Error& error) {
      throw Error("{} does not fit: {}. {}", job.name, error.what(),
                  cluster.ranks.size() > 1 ? "--layout changes its degrees"
                                           : "Start one rank per GPU, or see the plan with --plan-for 2x8");
    }
    step_.in_turns = on_host() || cluster.ranks_per_gpu > 4;
    plan_.notes.push_back(fmt::format("{} has {:.4g} B parameters and a checkpoint of {}, and runs as {}",
                                      job.name, 1e-9 * static_cast<double>(job.parameters()),
                                      format_gigabytes(job.checkpoint_bytes()), step_.layout().english()));
  }

  Plan build() {
    scale_to_fit();
    for (const JobPattern& pattern : step_.patterns) add_pattern(pattern);
    if (step_.divisor > 1) {
      plan_.notes.push_back(fmt::format(
          "the sizes are measured at 1/{}, {}", step_.divisor,
          sweep_.max_bytes || pretended() ? "and -e sets the largest" : "to fit the GPUs' memory"));
    }
    if (on_host()) plan_.notes.emplace_back("without GPUs, no matrix products run beside the traffic");
    add_layer();
    if (cluster_.host_count() > 2) add_pairs();
    return plan_;
  }

 private:
  [[nodiscard]] bool on_host() const { return plan_.runs_in_supervisor(); }
  [[nodiscard]] bool pretended() const { return on_host() || cluster_.rehearsal; }
  [[nodiscard]] std::uint64_t room() const { return on_host() ? 16 * gib : memory_limit(cluster_); }

  /// All sizes shrink alike. The layer needs buffers for every pattern, beside those that the worker has
  /// kept.
  void scale_to_fit() {
    const std::uint64_t largest = std::ranges::max(step_.patterns, {}, &JobPattern::full_bytes).full_bytes;
    std::uint64_t total = largest;
    for (const JobPattern& pattern : step_.patterns) total += pattern.full_bytes;
    const std::uint64_t most = sweep_.max_bytes.value_or(pretended() ? mib : largest);
    while (largest / step_.divisor > most || total / step_.divisor > room()) step_.divisor *= 2;
    for (JobPattern& pattern : step_.patterns) {
      pattern.bytes =
          std::max(pattern.full_bytes / step_.divisor, 16 * static_cast<std::uint64_t>(pattern.members));
    }
  }

  /// Patterns that follow each other with the same groups share a communicator.
  std::size_t tiling_for(int members, int stride) {
    if (plan_.tilings.empty() || plan_.tilings.back().members != members ||
        plan_.tilings.back().stride != stride) {
      const int hosts = cluster_.host_count();
      plan_.tilings.push_back(
          {cluster_.slots_for(cluster_.ranks_per_host()), tile_hosts(hosts, hosts), 0, members, stride});
    }
    return plan_.tilings.size() - 1;
  }

  Case& add_case(const std::string& test, const Shape& shape, std::size_t tiling) {
    return plan_.add({.test = test,
                      .nodes = shape.nodes,
                      .gpus_per_node = shape.gpus_per_node,
                      .variant = workload_variant,
                      .tiling = tiling,
                      .series = {"out_of_place"},
                      .points = 1,
                      .text_bytes = 512,
                      .estimate_s = on_host() ? 0 : estimate_communicator_s(shape, cluster_)});
  }

  void add_pattern(const JobPattern& pattern) {
    MeasureSettings settings = sweep_.settings;
    settings.type = name_of(type_of(pattern));
    settings.sizes = {pattern.bytes};
    if (settings.budget_s == 0) settings.budget_s = pretended() ? 0.05 : workload_phase_s;
    Case& planned = add_case(pattern.test, shape_of(pattern, cluster_.ranks_per_host()),
                             tiling_for(pattern.members, pattern.stride));
    planned.label = pattern.name;
    planned.parameters = settings;
    planned.estimate_s += estimate_case_s(parse_collective(pattern.test), planned.shape(), settings, cluster_,
                                          rails_, on_host());
    if (!on_host()) {
      // Ranks that share a GPU would leave each other's collectives no room.
      planned.parameters[overlap_key] =
          std::max(256, step_.product_size / cluster_.ranks_per_gpu / 256 * 256);
      planned.estimate_s += 4 * workload_phase_s;
    }
    describe(pattern);
  }

  void describe(const JobPattern& pattern) {
    const Tiling& tiling = plan_.tilings.back();
    const std::size_t groups = tiling.groups_in(tiling.rounds[0]);
    const auto ranks_in = [&](std::size_t group) {
      const std::vector<int> ranks = ranks_of(cluster_, tiling, tiling.rounds[0], group);
      return ranks.size() <= 4 ? fmt::format("{{{}}}", fmt::join(ranks, ","))
                               : fmt::format("{{{},{},...,{}}}", ranks[0], ranks[1], ranks.back());
    };
    plan_.notes.push_back(fmt::format(
        "{}: {} of {} ({:.0f} MB), {} times a microbatch, in {} of {} ranks: {}{}", pattern.name,
        pattern.test, format_size(pattern.full_bytes), 1e-6 * static_cast<double>(pattern.full_bytes),
        pattern.per_stage, counted(groups, "group"), pattern.members, ranks_in(0),
        groups == 1 ? "" : (groups == 2 ? " and " : " to ") + ranks_in(groups - 1)));
  }

  void add_layer() {
    const double alone_s = plan_.estimate_s();
    Case& planned =
        add_case(layer_test, {cluster_.host_count(), cluster_.ranks_per_host()}, tiling_for(0, 1));
    planned.parameters = step_;
    planned.estimate_s += alone_s / 2 + 2 * workload_phase_s;
  }

  /// A slow host holds back every group that it is in, so only pairs can tell it from its partners.
  void add_pairs() {
    Sweep search{.backend = sweep_.backend, .locate = true};
    // On MPI more ranks would add no rail, and their sums would hide a slow link.
    if (on_host()) search.gpus = {1};
    search.max_bytes = std::min({pretended() ? mib : 4 * gib, sweep_.max_bytes.value_or(room()), room()});
    Plan pairs = plan_matrix(search, cluster_);
    pairs.variants.clear();
    for (Case& planned : pairs.cases) {
      planned.variant = workload_variant;
      planned.also_covers.clear();
      planned.label = "pairs";
    }
    plan_.append(std::move(pairs));
  }

  const Sweep& sweep_;
  const Cluster& cluster_;
  std::vector<Port> rails_ = usable_rails(model_host(cluster_).ports);
  JobStep step_;
  Plan plan_{name_of(sweep_.backend)};
};

}  // namespace

void apply_layout(const std::string& text, TrainingJob::Parallel& parallel) {
  const Options degrees = parallel.options();
  Strings names;
  for (const Option& degree : degrees) names.push_back(degree.key());
  for (const std::string& item : split(text, ", ")) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) throw Error("'{}' is not like pipeline=4", item);
    degrees.at(enum_named<std::size_t>("degree", item.substr(0, equals), names)).set(item.substr(equals + 1));
  }
}

Plan plan_workload(const Sweep& sweep, const Cluster& cluster) {
  refuse_other_choices(sweep);
  return WorkloadPlanner(sweep, cluster).build();
}

}  // namespace shakedown
