#include "analysis/model/conditions.h"

#include "lib/core/units.h"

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

/// A setting that can keep NCCL from a path or from most of its channels, and so explain any miss.
struct SlowingSetting {
  enum class Where { inside_nodes, rdma, gpudirect, anywhere };

  const char* name;
  Where where;
  /// Of its value in lower case.
  bool (*slows)(const std::string& value);

  [[nodiscard]] bool is_in(const Environment& settings) const {
    const auto found = settings.find(name);
    return found != settings.end() && slows(lower(found->second));
  }
};

template <int Least>
bool is_below(const std::string& value) {
  const double number = to_number(value).value_or(Least);
  return number > 0 && number < Least;
}

bool is_on(const std::string& value) { return to_number(value).value_or(0) != 0; }
bool is_off(const std::string& value) { return value == "0" || value == "loc"; }

constexpr auto slowing_settings = [] {
  using enum SlowingSetting::Where;
  return std::array<SlowingSetting, 14>{{
      {"NCCL_P2P_DISABLE", inside_nodes, is_on},
      {"NCCL_P2P_LEVEL", inside_nodes, is_off},
      {"NCCL_P2P_USE_CUDA_MEMCPY", inside_nodes, is_on},
      {"NCCL_IB_DISABLE", rdma, is_on},
      {"NCCL_NET", rdma, [](const std::string& value) { return value == "socket"; }},
      {"NCCL_NET_GDR_LEVEL", gpudirect, is_off},
      {"NCCL_NET_GDR_READ", gpudirect, is_off},
      {"NCCL_MAX_NCHANNELS", anywhere, is_below<32>},
      {"NCCL_MAX_NRINGS", anywhere, is_below<32>},
      {"NCCL_MAX_CTAS", anywhere, is_below<32>},
      {"NCCL_MAX_P2P_NCHANNELS", anywhere, is_below<32>},
      {"NCCL_NTHREADS", anywhere, is_below<512>},
      {"NCCL_BUFFSIZE", anywhere, is_below<4 * mib>},
      {"NCCL_GRAPH_FILE", anywhere, [](const std::string& value) { return !value.empty(); }},
  }};
}();

/// As "NCCL_P2P_DISABLE=1"; empty if there is none.
std::string slowing_setting(const Environment& settings, const Shape& shape, const Transport& used) {
  using enum SlowingSetting::Where;
  // A plugin's network, such as EFA, heeds none of the settings for NCCL's own.
  const bool network_is_fast = used.network_links > 0 && !used.uses_sockets() && !used.lacks_gpudirect();
  for (const SlowingSetting& setting : slowing_settings) {
    const bool applies = setting.where == inside_nodes
                             ? shape.gpus_per_node != 1
                             : setting.where == anywhere || (shape.nodes != 1 && !network_is_fast);
    if (applies && setting.is_in(settings)) return setting.name + ("=" + settings.at(setting.name));
  }
  return "";
}

bool asks_for_the_slow_transport(const Environment& settings, const Transport& used) {
  using enum SlowingSetting::Where;
  return std::ranges::any_of(slowing_settings, [&](const SlowingSetting& setting) {
    return (setting.where == rdma || (setting.where == gpudirect && !used.uses_sockets())) &&
           setting.is_in(settings);
  });
}

/// If a GPU that is beside an adapter has no GPUDirect either, the distance is not the reason.
bool lacks_gpudirect_by_distance(const Run& run, const Measurement& measurement, const Group& group) {
  const Transport& used = *group.transport;
  if (!used.lacks_gpudirect() || used.uses_sockets() || used.pxn_links > 0) return false;
  if (!run.cluster) {
    return used.gpudirect_links > 0 && used.adapters_found > 0 &&
           2 * used.adapters_found <= measurement.shape.gpus_per_node;
  }
  return group.far_gpus > 0 && (used.gpudirect_links > 0 || group.far_gpus == group.gpus.size());
}

/// As NCCL's ncclNvlsSupported. `sweep` is a type, such as "float", and then a reduction if that is not the
/// sum.
bool nvls_can_reduce(const std::string& sweep) {
  const Strings words = split(sweep, " ");
  if (words.empty()) return true;
  const std::string reduction = words.size() > 1 ? words[1] : "sum";
  if (has(Strings{"float", "double"}, words[0])) return reduction == "sum";
  return has(Strings{"int", "int32", "uint32", "int64", "uint64", "half", "bfloat16"}, words[0]) &&
         has(Strings{"sum", "min", "max"}, reduction);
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
  conditions.rail_sharers = group.rail_sharers;
  conditions.far_gpus = lacks_gpudirect_by_distance(run, measurement, group);
  conditions.unmodelled = slowing_setting(settings, measurement.shape, used);
  if (!conditions.unmodelled.empty()) conditions.least_share = 0;
  conditions.slow_transport_chosen = asks_for_the_slow_transport(settings, used);
  const auto slowed_by = [&](const std::string& name) {
    if (!conditions.unmodelled.empty()) return;
    conditions.unmodelled = quoted(name);
    conditions.least_share = 0.25;
  };
  if (!has(allowed_by(settings["NCCL_PROTO"], measurement.test, {"simple"}), "simple"))
    slowed_by("NCCL_PROTO");
  if (!measurement.test.collective().beats_a_ring) return conditions;

  const Strings algorithms =
      allowed_by(settings["NCCL_ALGO"], measurement.test,
                 {"ring", "tree", "nvls", "nvlstree", "collnetdirect", "collnetchain"});
  const auto allows = [&](const char* name) { return has(algorithms, name); };
  if (algorithms == Strings{"ring"}) conditions.ring = quoted("NCCL_ALGO");
  if (algorithms == Strings{"tree"} || contains(settings["NCCL_ALGO"], "$")) slowed_by("NCCL_ALGO");
  conditions.sharp = used.collnet && (allows("nvls") || allows("collnetdirect") || allows("collnetchain"));
  if (!nvls_can_reduce(measurement.data_type)) {
    conditions.nvls_unsupported = true;
    conditions.nvls_off = tr("NCCL has none for {}", measurement.data_type);
  } else if (settings["NCCL_NVLS_ENABLE"] == "0") {
    conditions.nvls_off = quoted("NCCL_NVLS_ENABLE");
  } else if (!algorithms.empty() && !allows("nvls") && !allows("nvlstree")) {
    conditions.nvls_off = quoted("NCCL_ALGO");
  } else if (used.nvls_unavailable && !used.nvls) {
    conditions.nvls_off = tr("NCCL found it unavailable");
  }
  return conditions;
}

}  // namespace shakedown
