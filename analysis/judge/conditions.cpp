#include "analysis/conditions.h"

namespace shakedown {
namespace {

/// What a list such as "Ring", "^NVLS,NVLSTree" or "tree;allreduce:ring" leaves of `all` for one collective.
Strings allowed_by(const std::string& list, const Test& test, const Strings& all) {
  Strings allowed = all;
  for (const std::string& clause : split(lower(list), ";")) {
    const std::size_t colon = clause.find(':');
    if (colon != std::string::npos && trim(clause.substr(0, colon)) != test.name()) continue;
    const std::string names(trim(clause.substr(colon + 1)));
    const Strings listed = split(names, "^, ");
    allowed = all;
    std::erase_if(allowed,
                  [&](const std::string& name) { return has(listed, name) == names.starts_with('^'); });
  }
  return allowed;
}

/// 0 also for a log with both kinds of link that does not say how large its cliques are.
int domain_in_log(const Transport& used, const Shape& shape) {
  if (shape.ranks() == 0) return 0;
  // Data crosses the network only between domains, so then there are at least two.
  const int most = used.network_links > 0 ? std::max(1, shape.nodes / 2) : shape.nodes;
  if (used.clique_gpus > 0) return std::clamp(used.clique_gpus / shape.gpus_per_node, 1, most);
  if (used.network_links == 0) return used.domain_links > 0 ? shape.nodes : 0;
  return used.domain_links == 0 || most == 1 ? 1 : 0;
}

/// 0 for a list that excludes, or that has a prefix such as "mlx5", which matches any number.
int adapters_named(const std::string& list) {
  const Strings names = split(list, "=,");
  const bool exact = list.starts_with('=') || std::ranges::all_of(names, [](const std::string& name) {
                       return name.find_first_of("0123456789", name.find('_')) != std::string::npos;
                     });
  return list.starts_with('^') || !exact ? 0 : static_cast<int>(names.size());
}

}  // namespace

Environment settings_of(const Run& run, const Measurement& measurement, const Group& group) {
  Environment settings = group.transport->settings;
  settings.insert(measurement.settings.begin(), measurement.settings.end());
  settings.insert(run.environment.begin(), run.environment.end());
  return settings;
}

Conditions conditions_of(const Run& run, const Measurement& measurement, const Group& group) {
  if (!measurement.test.is(Scope::collective)) return {};
  Environment settings = settings_of(run, measurement, group);
  const Transport& used = *group.transport;
  const auto quoted = [&](const std::string& name) { return name + "=" + settings[name]; };
  Conditions conditions;
  conditions.mnnvl_off = settings["NCCL_MNNVL_ENABLE"] == "0" || measurement.variant == mnnvl_off_variant;
  conditions.domain_nodes = domain_in_log(used, measurement.shape);
  conditions.adapters_chosen = adapters_named(settings["NCCL_IB_HCA"]) > 0;
  conditions.adapters =
      used.adapters_found > 0 ? used.adapters_found : adapters_named(settings["NCCL_IB_HCA"]);
  if (!has(allowed_by(settings["NCCL_PROTO"], measurement.test, {"simple"}), "simple")) {
    conditions.unmodelled = quoted("NCCL_PROTO");
  }
  if (!measurement.test.collective().beats_a_ring) return conditions;

  const Strings algorithms =
      allowed_by(settings["NCCL_ALGO"], measurement.test,
                 {"ring", "tree", "nvls", "nvlstree", "collnetdirect", "collnetchain"});
  const auto allows = [&](const char* name) { return has(algorithms, name); };
  if (algorithms == Strings{"ring"}) conditions.ring = quoted("NCCL_ALGO");
  if (algorithms == Strings{"tree"} || contains(settings["NCCL_ALGO"], "$"))
    conditions.unmodelled = quoted("NCCL_ALGO");
  conditions.sharp = used.collnet && (allows("nvls") || allows("collnetdirect") || allows("collnetchain"));
  if (settings["NCCL_NVLS_ENABLE"] == "0") {
    conditions.nvls_off = quoted("NCCL_NVLS_ENABLE");
  } else if (!algorithms.empty() && !allows("nvls") && !allows("nvlstree")) {
    conditions.nvls_off = quoted("NCCL_ALGO");
  } else if (used.nvls_unavailable && !used.nvls) {
    conditions.nvls_off = tr("NCCL found it unavailable");
  }
  return conditions;
}

}  // namespace shakedown
