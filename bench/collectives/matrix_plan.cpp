
#include "bench/collectives/estimates.h"
#include "bench/collectives/matrix.h"
#include "lib/cluster/nccl_settings.h"
#include "lib/model/healthy.h"
#include "lib/plan/leaf_rounds.h"
#include "lib/plan/pair_search.h"

namespace shakedown {
namespace {

bool searches(const Sweep& sweep) { return sweep.locate || sweep.all_pairs; }

/// A site says so with this setting. Without PXN, alltoall and sendrecv must cross from one rail to another.
bool has_separate_rails(const Cluster& cluster) {
  return cluster.host_count() > 1 && std::ranges::any_of(cluster.hosts, [](const Host& host) {
           return nccl_settings_of(host)["NCCL_CROSS_NIC"] == "0";
         });
}

/// NVLink between nodes would carry what is meant for the rails.
void align_with_rails(Sweep& sweep, const Cluster& cluster) {
  if (cluster.host_count() < 2)
    throw Error("--rail-aligned tests the network, and so needs at least two hosts");
  if (sweep.nodes == std::vector{1})
    throw Error("--rail-aligned tests the network, so --nodes must be 2 or more");
  if (sweep.gpus.size() > 1) throw Error("with --rail-aligned, --gpus takes one count: that of the groups");
  if (sweep.gpus.empty()) sweep.gpus = {all_available};
  sweep.pxn = {true};
  const bool joined = std::ssize(nvlink_domains(cluster)) < cluster.host_count() && !cluster.rehearsal &&
                      sweep.backend == Backend::nccl;
  sweep.mnnvl = {sweep.mnnvl == std::vector{true} || !joined ||
                 usable_rails(model_host(cluster).ports).empty()};
}

/// A search repeats its case many times, so by default it has one: every GPU, at one full-speed size.
Sweep with_defaults(Sweep sweep, const Cluster& cluster) {
  if (!sweep.layout.empty()) throw Error("--layout needs --workload");
  if (sweep.rail_aligned) align_with_rails(sweep, cluster);
  if (sweep.collectives.empty()) {
    sweep.collectives = searches(sweep) ? Strings{"allreduce"} : collective_names();
  }
  if (sweep.pxn.empty())
    sweep.pxn = searches(sweep) || has_separate_rails(cluster) ? std::vector{true} : std::vector{true, false};
  if (sweep.mnnvl.empty()) {
    // Otherwise nothing would cross the network of a job that lies in one rack.
    const bool one_domain =
        cluster.host_count() > 1 && nvlink_domains(cluster).size() == 1 && !cluster.rehearsal;
    const bool both = one_domain && !searches(sweep) && !usable_rails(model_host(cluster).ports).empty();
    sweep.mnnvl = both ? std::vector{true, false} : std::vector{true};
  }
  if (!searches(sweep)) return sweep;
  if (cluster.host_count() < 2) throw Error("--locate and --all-pairs need at least two hosts");
  if (!sweep.nodes.empty() && sweep.nodes != std::vector{2}) {
    throw Error("--locate and --all-pairs test pairs, so --nodes must be 2");
  }
  sweep.nodes = {2};
  if (sweep.gpus.empty()) sweep.gpus = {all_available};
  const std::uint64_t usual = cluster.rehearsal || sweep.backend == Backend::mpi ? mib : 4 * gib;
  if (!sweep.min_bytes) sweep.min_bytes = sweep.max_bytes.value_or(usual);
  if (!sweep.max_bytes) sweep.max_bytes = std::max(usual, *sweep.min_bytes);
  if (sweep.settings.budget_s == 0) sweep.settings.budget_s = 0.2;
  return sweep;
}

class MatrixPlanner {
 public:
  MatrixPlanner(const Sweep& sweep, const Cluster& cluster) : sweep_(sweep), cluster_(cluster) {
    plan_.backend = name_of(sweep.backend);
  }

  Plan build() {
    if (on_host() && (sweep_.settings.graph || sweep_.settings.register_buffers || sweep_.settings.windows ||
                      !sweep_.variants.empty() || has(sweep_.mnnvl, false))) {
      throw Error("--graph, --register, --windows and variants need the NCCL backend");
    }
    choose_sizes();
    for (const std::uint64_t size : sweep_.also_sizes)
      if (on_host() || size <= memory_limit(cluster_)) add_once(sizes_, size);
    std::ranges::sort(sizes_);
    add_variants();
    for (std::size_t variant = 0; variant < plan_.variants.size(); ++variant) {
      for (const int nodes : resolve_counts(sweep_.nodes, {1, 2, rack_nodes()}, cluster_.host_count())) {
        for (const int gpus : resolve_counts(sweep_.gpus, {1, 2, 4, 8}, cluster_.ranks_per_host())) {
          sweep_.rail_aligned ? add_lanes(variant, {nodes, gpus}) : add_shape(variant, {nodes, gpus});
        }
      }
    }
    if (retests()) add_narrowing();
    return plan_;
  }

 private:
  /// Rail-aligned pairs are as narrow as a search gets, so they need no further rounds.
  [[nodiscard]] bool retests() const { return searches(sweep_) && !sweep_.rail_aligned; }

  void add_variants() {
    for (const bool on : sweep_.pxn) {
      plan_.variants.push_back({on ? "pxn_on" : "pxn_off", {{"NCCL_PXN_DISABLE", on ? "0" : "1"}}});
    }
    if (sweep_.rail_aligned) plan_.variants[0].name = split_variant;
    if (sweep_.mnnvl == std::vector{false}) {
      for (Variant& variant : plan_.variants) variant.environment["NCCL_MNNVL_ENABLE"] = "0";
    } else if (has(sweep_.mnnvl, false)) {
      plan_.variants.push_back({mnnvl_off_variant, {{"NCCL_MNNVL_ENABLE", "0"}, {"NCCL_PXN_DISABLE", "0"}}});
    }
    for (Variant variant : sweep_.variants) {
      if (sweep_.rail_aligned) {
        variant.name = fmt::format("{}_{}", split_variant, variant.name);
        variant.environment.merge(Environment(plan_.variants[0].environment));
      }
      variant.environment.try_emplace("NCCL_PXN_DISABLE", "0");
      plan_.variants.push_back(variant);
    }
  }

  [[nodiscard]] bool on_host() const { return plan_.runs_in_supervisor(); }

  /// Those of the smallest NVLink domain of more than two.
  [[nodiscard]] int rack_nodes() const {
    int least = cluster_.host_count();
    for (const HostGroup& domain : domains_)
      if (domain.size() > 2) least = std::min(least, static_cast<int>(domain.size()));
    return least;
  }

  void choose_sizes() {
    const std::uint64_t usual_max = cluster_.rehearsal ? mib : on_host() ? 4 * mib : 16 * gib;
    const std::uint64_t usual_min = cluster_.rehearsal ? 256 * kib : 8;
    const std::uint64_t most = sweep_.max_bytes.value_or(std::max(usual_max, sweep_.min_bytes.value_or(0)));
    const std::uint64_t least = sweep_.min_bytes.value_or(std::min(usual_min, most));
    if (least > most) throw Error("-b {} is larger than -e {}", format_size(least), format_size(most));
    if (cluster_.rehearsal && !sweep_.max_bytes) {
      plan_.notes.push_back(
          stored_text("a rehearsal stops at {} unless -e says otherwise", format_size(most)));
    }
    const std::uint64_t limit = on_host() ? 16 * gib : memory_limit(cluster_);
    const std::uint64_t factor = sweep_.factor.value_or(2);
    for (std::uint64_t size = least;; size *= factor) {
      if (size > limit) {
        (sweep_.max_bytes ? plan_.omissions : plan_.notes)
            .push_back(stored_text("sizes from {} up are left out: memory allows buffers of {}",
                                   format_size(size), format_size(limit)));
        return;
      }
      sizes_.push_back(size);
      if (size > most / factor) return;
    }
  }

  /// On many nodes a ring's latency hides a slow fabric, so a sweep that is meant to reach full speed goes on
  /// to a size at which it does not.
  std::vector<std::uint64_t> sizes_for(const Case& planned) {
    std::vector<std::uint64_t> sizes = sizes_;
    if (on_host() || sizes.empty() || sizes.back() < gib || (sweep_.max_bytes && !sweep_.grow)) return sizes;
    const std::uint64_t size = std::min(telling_size(parse_collective(planned.test), planned.shape()),
                                        std::bit_floor(memory_limit(cluster_)));
    if (size <= sizes.back()) return sizes;
    sizes.push_back(size);
    add_once(plan_.notes,
             stored_text("at {} the ring collectives go on to {}, where latency does not hide a slow fabric",
                         planned.shape().name(), format_size(size)));
    return sizes;
  }

  void add_shape(std::size_t variant, const Shape& shape) {
    if (plan_.variants[variant].name == mnnvl_off_variant && shape.nodes == 1) return;
    // PXN relays through another member GPU of the same node on the way to another node.
    const bool pxn_matters =
        sweep_.every_variant || (!on_host() && shape.nodes > 1 && shape.gpus_per_node > 1);
    const bool of_pxn = variant < sweep_.pxn.size();
    if (!pxn_matters && of_pxn && variant > 0) {
      add_once(plan_.notes, on_host() ? stored_text("PXN cannot matter to MPI, so each case is measured once")
                                      : stored_text("PXN cannot matter on one node or with one GPU per node, "
                                                    "so those cases are measured once"));
      return;
    }
    for (const std::string& test : sweep_.collectives) {
      Case& planned = plan_.add({test, shape.nodes, shape.gpus_per_node, plan_.variants[variant].name});
      if (!pxn_matters && of_pxn) planned.also_covers = {sweep_.pxn[0] ? "pxn_off" : "pxn_on"};
      fill_case(planned, shape);
    }
  }

  /// A group of one GPU per node for each GPU of `span`.
  void add_lanes(std::size_t variant, const Shape& span) {
    if (span.nodes == 1) return;
    for (const std::string& test : sweep_.collectives)
      fill_case(plan_.add({test, span.nodes, 1, plan_.variants[variant].name}), span);
  }

  /// Each GPU of a suspect alone with its opposite number. All run at once, as they do in the full case.
  void add_narrowing() {
    if (on_host() || cluster_.ranks_per_host() == 1 || blocks_of(plan_).empty()) return;
    Case narrowing = plan_.cases[blocks_of(plan_).front().first_case];
    narrowing.gpus_per_node = 1;
    narrowing.diagnostic = true;
    narrowing.tiling = plan_.tilings.size();
    plan_.tilings.push_back({cluster_.slots_for(cluster_.ranks_per_host()), {}, 1});
    plan_.cases.push_back(narrowing);
  }

  /// `span` is what the case takes of a set of hosts, with all its groups there.
  void fill_case(Case& planned, const Shape& span) {
    const Shape shape = planned.shape();
    planned.skip_reason = misfit_of(span, cluster_);
    if (!planned.skip_reason.empty()) return;
    const CollectiveTraits& traits = parse_collective(planned.test);
    MeasureSettings settings = sweep_.settings;
    settings.settles = settings.iterations == 0 && sweep_.settle.value_or(settings.budget_s == 0);
    if (settings.budget_s == 0) settings.budget_s = on_host() || cluster_.rehearsal ? 0.01 : 0.08;
    std::uint64_t previous_bytes = 0;
    for (const std::uint64_t size : sizes_for(planned)) {
      const std::uint64_t bytes =
          geometry_of(traits, parse_data_type(settings.type), size, shape.ranks()).bytes;
      if (std::exchange(previous_bytes, bytes) != bytes) settings.sizes.push_back(size);
    }
    if (settings.sizes.empty()) {
      planned.skip_reason =
          sizes_.empty() ? stored_text("no size fits in memory")
                         : stored_text("every size is too small to give each rank its 16 bytes; raise -e");
      return;
    }
    planned.series = settings.in_place ? Strings{"out_of_place", "in_place"} : Strings{"out_of_place"};
    planned.points = settings.sizes.size() * planned.series.size();
    planned.parameters = settings;
    planned.text_bytes = 48 * planned.series.size() *
                         static_cast<std::size_t>(std::ranges::count_if(
                             settings.sizes, [](std::uint64_t size) { return size <= largest_small_size; }));
    planned.tiling = tiling_for(span);
    if (settings.windows) {
      // The look at its kernels slows a communicator, so no two cases share one.
      tilings_.clear();
      planned.text_bytes += 64 + 12 * settings.sizes.size();
    }
    planned.estimate_s = estimate_case_s(traits, shape, settings, cluster_, rails_, on_host());
    if ((planned.test == sweep_.collectives.front() || settings.windows) && !on_host()) {
      planned.estimate_s += estimate_communicator_s(shape, cluster_);
      // Each variant starts its own workers.
      if (std::ranges::count(plan_.cases, planned.variant, &Case::variant) == 1) planned.estimate_s += 1;
    }
  }

  std::size_t tiling_for(const Shape& shape) {
    const auto [entry, added] = tilings_.emplace(shape, plan_.tilings.size());
    if (!added) return entry->second;
    const int hosts = cluster_.host_count();
    // A slow rail is told from its partners only if each host has had two.
    const bool two_partners = sweep_.locate || (sweep_.rail_aligned && shape.nodes == 2 && hosts > 2);
    plan_.tilings.push_back({cluster_.slots_for(shape.gpus_per_node),
                             sweep_.all_pairs ? all_pairs(hosts)
                             : two_partners   ? opening_rounds(hosts, {cluster_.leaves})
                                              : tile_fabric({cluster_.leaves}, domains_, shape.nodes),
                             retests() ? retest_rounds({cluster_.leaves}) : 0});
    if (sweep_.rail_aligned) {
      plan_.tilings.back().members = shape.nodes;
      plan_.tilings.back().stride = shape.gpus_per_node;
    }
    return entry->second;
  }

  const Sweep& sweep_;
  const Cluster& cluster_;
  std::vector<Port> rails_ = usable_rails(model_host(cluster_).ports);
  std::vector<HostGroup> domains_ = nvlink_domains(cluster_);
  Plan plan_;
  std::vector<std::uint64_t> sizes_;
  std::map<Shape, std::size_t> tilings_;
};

}  // namespace

Plan plan_matrix(const Sweep& sweep, const Cluster& cluster) {
  if (sweep.tune) return plan_tuning(sweep, cluster);
  if (sweep.workload) return plan_workload(sweep, cluster);
  const Sweep complete = with_defaults(sweep, cluster);
  Plan plan = MatrixPlanner(complete, cluster).build();
  if (sweep.pxn.empty() && !searches(sweep) && !sweep.rail_aligned && has_separate_rails(cluster)) {
    plan.notes.push_back(stored_text(
        "NCCL_CROSS_NIC=0 says that the rails are not joined, so pxn_off is left out. --pxn on,off adds it"));
  }
  return plan;
}

}  // namespace shakedown
