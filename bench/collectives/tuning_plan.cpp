// --tune.
#include "bench/collectives/matrix.h"
#include "lib/cluster/nccl_settings.h"
#include "lib/model/tuning.h"
#include "lib/runner/coordinator/schedule.h"

namespace shakedown {
namespace {

/// Each differs from the site's settings. docs/tuning.md says why these.
std::vector<Variant> settings_to_try(const Shape& shape, const Host& host) {
  Environment site = nccl_settings_of(host);
  const std::vector<Port> rails = usable_rails(host.ports);
  std::vector<Variant> tried{{"ring", {{"NCCL_ALGO", "Ring"}}}};
  if (!site.contains("NCCL_MAX_CTAS") && !site.contains("NCCL_MAX_NCHANNELS"))
    tried.push_back({"more_channels", {{"NCCL_MIN_CTAS", "32"}}});
  if (shape.nodes > 1 && !rails.empty()) {
    const bool relays = shape.gpus_per_node > 1;
    const bool crosses_rails = relays && rails.size() > 1 && site["NCCL_CROSS_NIC"] != "0";
    if (relays && site["NCCL_PXN_DISABLE"] == "1") {
      tried.push_back({"pxn_on", {{"NCCL_PXN_DISABLE", "0"}}});
    } else if (crosses_rails) {
      tried.push_back({"pxn_off", {{"NCCL_PXN_DISABLE", "1"}}});
    }
    if (crosses_rails) tried.push_back({"cross_nic", {{"NCCL_CROSS_NIC", "1"}}});
    tried.push_back({"large_chunks", {{"NCCL_P2P_NET_CHUNKSIZE", "524288"}}});
    tried.push_back(rails[0].link_layer == "InfiniBand"
                        ? Variant{"sharp", {{"NCCL_COLLNET_ENABLE", "1"}}}
                        : Variant{"queue_pairs",
                                  {{"NCCL_IB_QPS_PER_CONNECTION", "4"}, {"NCCL_IB_SPLIT_DATA_ON_QPS", "0"}}});
  }
  std::erase_if(tried, [&](const Variant& variant) {
    return std::ranges::all_of(variant.environment,
                               [&](const auto& setting) { return site[setting.first] == setting.second; });
  });
  return tried;
}

void reject_other_modes(const Sweep& sweep) {
  if (sweep.locate || sweep.all_pairs || sweep.rail_aligned || sweep.workload || !sweep.pxn.empty() ||
      !sweep.mnnvl.empty()) {
    throw Error(
        "--tune chooses its own cases, so leave out --locate, --all-pairs, --rail-aligned, --workload, --pxn "
        "and --mnnvl");
  }
  if (sweep.nodes.size() > 1 || sweep.gpus.size() > 1)
    throw Error("--tune measures one shape, so --nodes and --gpus take one count each");
  if (sweep.backend != Backend::nccl) throw Error("--tune needs the NCCL backend");
}

/// By variant, from their first launches. Each is the slowest group's.
std::map<std::string, LaunchTimes> first_times(const RecordedRun& recorded) {
  std::map<std::string, LaunchTimes> times;
  for (const auto& [key, trial] : recorded.trials) {
    const Case& planned = recorded.manifest.plan.cases[key.case_index];
    if (!planned.label.empty() || trial.failed() || !trial.whole(planned)) continue;
    for (const TrialPoint& point : trial.points) {
      if (point.series != 0) continue;
      double& time_us = times[planned.variant][{planned.test, point.bytes}];
      time_us = std::max(time_us, point.slowest_us);
    }
  }
  return times;
}

}  // namespace

Plan plan_tuning(Sweep sweep, const Cluster& cluster) {
  reject_other_modes(sweep);
  const std::vector<Variant> own = std::exchange(sweep.variants, {});
  sweep.tune = false;
  if (sweep.collectives.empty()) sweep.collectives = {"allreduce", "alltoall", "allgather"};
  if (sweep.nodes.empty()) sweep.nodes = {all_available};
  if (sweep.gpus.empty()) sweep.gpus = {all_available};
  if (!sweep.max_bytes && !cluster.rehearsal) sweep.max_bytes = std::max(gib, sweep.min_bytes.value_or(0));
  if (!sweep.min_bytes && !cluster.rehearsal) sweep.min_bytes = std::min(kib, *sweep.max_bytes);
  sweep.factor = sweep.factor.value_or(16);
  sweep.pxn = {nccl_settings_of(model_host(cluster))["NCCL_PXN_DISABLE"] != "1"};
  sweep.mnnvl = {true};
  Plan plan = plan_matrix(sweep, cluster);
  const std::vector<Case> cases = plan.cases;
  if (!cases[0].skip_reason.empty()) return plan;

  std::vector<Variant> tried = settings_to_try(cases[0].shape(), model_host(cluster));
  std::erase_if(tried, [&](const Variant& variant) {
    return std::ranges::count(own, variant.name, &Variant::name) > 0;
  });
  tried.insert(tried.end(), own.begin(), own.end());
  for (const Variant& variant : tried)
    plan.variants.push_back({std::string(tuned_prefix) + variant.name, variant.environment});
  Tiling spare = plan.tilings[cases[0].tiling];
  spare.rounds.clear();
  spare.spare_rounds = 1;
  plan.tilings.push_back(spare);
  const auto add = [&](const Variant& variant, int repeat) {
    for (Case planned : cases) {
      planned.variant = variant.name;
      planned.also_covers.clear();
      if (repeat > 0) {
        planned.label = fmt::format("{}{}", repeat_label, repeat);
        planned.tiling = plan.tilings.size() - 1;
      }
      plan.cases.push_back(planned);
    }
  };
  for (int repeat = 0; repeat <= 2; ++repeat) {
    for (const Variant& variant : std::span(plan.variants).subspan(1)) add(variant, repeat);
    if (repeat > 0) add(plan.variants[0], repeat);
  }
  const double launch_s = plan.estimate_s() / static_cast<double>(tried.size() + 1);
  plan.notes.push_back(
      stored_text("If a setting looks better, it and the site's settings each run twice more. That takes "
                  "about {}, which is not in the estimate",
                  format_duration(4 * launch_s)));
  return plan;
}

std::vector<std::vector<int>> tuning_round(const RecordedRun& recorded, const Block& block) {
  const Plan& plan = recorded.manifest.plan;
  const std::string& defaults = plan.variants[0].name;
  std::map<std::string, LaunchTimes> times = first_times(recorded);
  std::string best;
  double best_gain = least_tuning_gain;
  for (const Variant& variant : std::span(plan.variants).subspan(1)) {
    if (const double gain = gain_over(times[defaults], times[variant.name]); gain > best_gain)
      std::tie(best, best_gain) = std::pair(variant.name, gain);
  }
  const std::string& own = plan.cases[block.first_case].variant;
  if (best.empty() || (own != best && own != defaults)) return {};
  return planned_groups(recorded.manifest, blocks_of(plan).front(), 0);
}

}  // namespace shakedown
