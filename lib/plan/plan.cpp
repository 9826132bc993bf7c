#include "lib/plan/plan.h"

#include "lib/core/error.h"
#include "lib/plan/rdma_case.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Variant, name, environment)
SHAKEDOWN_DEFINE_JSON(Tiling, slots, rounds, spare_rounds, members, stride)
SHAKEDOWN_DEFINE_JSON(Case, test, nodes, gpus_per_node, variant, also_covers, tiling, series, points,
                      parameters, estimate_s, diagnostic, skip_reason, readings, text_bytes, label, item,
                      fixed_s, retests, timeline, runs)
SHAKEDOWN_DEFINE_JSON(Rail, name, ports, side)
SHAKEDOWN_DEFINE_JSON(Plan, backend, variants, tilings, cases, notes, omissions, rails)
SHAKEDOWN_DEFINE_JSON(Flow, first_rail, last_rail)
SHAKEDOWN_DEFINE_JSON(RdmaCase, pattern, flows, initiator, sizes, duration_s, iterations, queue_pairs, depth,
                      inline_bytes, mtu_bytes, gid_index, service_level, traffic_class, retry_count,
                      relaxed_ordering, gpu_memory, link_timeout_s, pkey_index, side)

std::string Case::name() const {
  if (!readings) return fmt::format("{} {} {}", test, shape().name(), label.empty() ? variant : label);
  return label.empty() ? test : test + " " + label;
}

const Variant& Plan::variant(const std::string& name) const {
  for (const Variant& candidate : variants)
    if (candidate.name == name) return candidate;
  throw Error("the plan has no variant '{}'", name);
}

Case& Plan::add(Case planned) {
  if (std::ranges::count(variants, planned.variant, &Variant::name) == 0)
    variants.push_back({planned.variant});
  return cases.emplace_back(std::move(planned));
}

void Plan::append(Plan other) {
  for (Case& planned : other.cases) {
    planned.tiling += tilings.size();
    cases.push_back(std::move(planned));
  }
  const auto extend = [](auto& own, auto& more) { std::ranges::move(more, std::back_inserter(own)); };
  extend(tilings, other.tilings);
  extend(variants, other.variants);
  extend(notes, other.notes);
  extend(omissions, other.omissions);
  extend(rails, other.rails);
}

double Plan::estimate_s() const {
  double total = 0;
  for (const Case& planned : cases) {
    if (!planned.skip_reason.empty()) continue;
    total += planned.estimate_s * static_cast<double>(tilings.at(planned.tiling).rounds.size());
  }
  return total;
}

std::vector<Block> blocks_of(const Plan& plan) {
  std::vector<Block> blocks;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    const Case& next = plan.cases[index];
    if (!next.skip_reason.empty()) continue;
    const bool continues = !blocks.empty() && blocks.back().end_case == index &&
                           plan.cases[index - 1].variant == next.variant &&
                           plan.cases[index - 1].tiling == next.tiling;
    if (!continues) blocks.push_back({index, index});
    ++blocks.back().end_case;
  }
  return blocks;
}

std::string misfit_of(const Shape& shape, const Cluster& cluster) {
  if (shape.nodes <= cluster.host_count() && shape.gpus_per_node <= cluster.ranks_per_host()) return "";
  return stored_text("the job has {} with {} each", tr_n(cluster.hosts.size(), "{} host", "{} hosts"),
                     tr_n(cluster.hosts[0].ranks.size(), "{} rank", "{} ranks"));
}

}  // namespace shakedown
