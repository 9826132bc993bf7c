#include "lib/runner/coordinator/early_warning.h"

#include "lib/model/profile/profile_file.h"

namespace shakedown {

EarlyWarning::EarlyWarning(const Manifest& manifest) : manifest_(manifest) {
  const Cluster& cluster = manifest.cluster;
  const GpuModel* model = cluster.first_gpu() != nullptr ? find_gpu_model(*cluster.first_gpu()) : nullptr;
  if (!manifest.profile.empty()) {
    profile_ = parse_profile(manifest.profile, "the profile", {manifest.metrics, {manifest.program}});
  } else if (model != nullptr) {
    profile_ = load_profile(model->profile);
  }
  const bool pretended =
      cluster.rehearsal || manifest.plan.uses(Backend::mpi) || manifest.plan.uses(Backend::cpu);
  if (pretended && profile_.needs_gpus) profile_.limits.clear();

  const std::vector<Port> rails = usable_rails(model_host(cluster).ports);
  const Hardware& hardware = profile_.hardware;
  links_.rails = static_cast<int>(rails.size());
  links_.rail_gb_s = rails.empty() ? 0 : rails[0].rate_gbit_s / 8;
  links_.nvlink = hardware.nvlink;
  if (hardware.nvlink_gb_s > 0) links_.nvlink_gb_s = hardware.nvlink_gb_s;
  if (hardware.pcie_gb_s > 0) links_.pcie_gb_s = hardware.pcie_gb_s;
}

std::vector<const Limit*> EarlyWarning::limits_for(const Case& planned, const Test& test) const {
  std::vector<const Limit*> limits = profile_.limits_for(test, planned.shape(), manifest_.program);
  const bool gated = planned.readings || planned.variant == profile_.variant ||
                     has(planned.also_covers, profile_.variant) ||
                     (planned.variant == split_variant && std::ranges::all_of(limits, &Limit::follows_run));
  if (planned.diagnostic || !gated) limits.clear();
  // A progress line has one run's mean, and does not know the path.
  std::erase_if(limits, [](const Limit* limit) {
    return limit->runs > 1 || limit->path != Limit::Path::any ||
           limit->statistic.kind == Statistic::Kind::p99;
  });
  return limits;
}

double EarlyWarning::bound_of(const Limit& limit, const Case& planned, const Test& test) const {
  NodeLinks shared = links_;
  shared.sharers = manifest_.plan.tilings[planned.tiling].sharers(planned.gpus_per_node);
  const double ceiling = test.is(Scope::collective)
                             ? ceiling_of(test.collective(), planned.shape(), shared).expected
                         : test.is(Scope::rdma) && links_.rails > 0 ? links_.rail_gb_s
                                                                    : unknown;
  if (limit.kind == Limit::Kind::share_of_ceiling) return limit.value * ceiling;
  return limit.follows_run && !test.less_is_better() ? std::fmin(limit.value, ceiling) : limit.value;
}

double EarlyWarning::least_bandwidth(const Case& planned) const {
  const Test* test = find_test(planned.test, {});
  if (test == nullptr || !test->is(Scope::collective)) return 0;
  double highest = 0;
  for (const Limit* limit : limits_for(planned, *test))
    highest = std::fmax(highest, bound_of(*limit, planned, *test) * (1 - limit->tolerance));
  return highest;
}

std::string EarlyWarning::of(const Case& planned, const Headline& headline) const {
  // On many nodes, a ring's latency or a thin spine can lower a limit by much.
  const double allowance = planned.nodes > 2 || profile_.hardware.oversubscription > 1 ? 0.5 : 0.25;
  for (const auto& [test, value, bytes] : headline.figures) {
    for (const Limit* limit : limits_for(planned, test)) {
      if (bytes < std::max(limit->from_bytes, limit->statistic.bytes)) continue;
      const double bound = bound_of(*limit, planned, test);
      const bool depends = limit->follows_run || limit->kind == Limit::Kind::share_of_ceiling;
      const double slack = depends ? allowance : limit->tolerance;
      if (test.less_is_better() ? value > bound * (1 + slack) : value < bound * (1 - slack)) {
        return fmt::format("{} is {} {}, and its limit is {}{}", test, format_figure(value), test->unit,
                           depends ? "about " : "", format_figure(bound));
      }
    }
  }
  return "";
}

}  // namespace shakedown
