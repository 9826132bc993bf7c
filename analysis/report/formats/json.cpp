
#include "analysis/judge/comparison.h"
#include "analysis/judge/statistic.h"
#include "analysis/judge/step_estimate.h"
#include "analysis/judge/tuning.h"
#include "analysis/report/formats/sheets.h"
#include "analysis/report/sections.h"
#include "analysis/retest/conditions.h"
#include "lib/cluster/differences.h"
#include "lib/core/host_list.h"
#include "lib/core/version.h"

// NaN is written as null, which is what the interface promises for an unknown value.

namespace shakedown {
namespace {

struct Member {
  const char* key;
  mutable Json value;
};

/// The library's own braces make an array of each member first, which a large fleet's report feels.
Json object(std::initializer_list<Member> members) {
  Json::object_t object;
  object.reserve(members.size());
  for (const Member& member : members) object.emplace_back(member.key, std::move(member.value));
  return object;
}

Json text_or_null(const Message& text) { return text.empty() ? Json() : Json(text); }

template <typename Count>
Json count_or_null(Count count) {
  return count > 0 ? Json(count) : Json();
}

Json transport_json(const Transport& transport) {
  if (!transport.known()) return {};
  Json json = transport;
  json["summary"] = transport.summary();
  return json;
}

Json comparison_json(const std::optional<Comparison>& comparison) {
  if (!comparison) return {};
  return {{"against", comparison->against},
          {"value", comparison->other},
          {"ratio", comparison->ratio},
          {"noise", comparison->noise},
          {"outcome", name_of(comparison->outcome)}};
}

Json sizes_json(const Result& result) {
  Json sizes = Json::array();
  for (const Point& point : result.group->points) {
    if (point.bytes == 0) continue;
    const Json wrong = point.wrong ? Json(*point.wrong) : Json();
    sizes.push_back(result.measurement->test.is(Scope::rdma)
                        ? object({{"bytes", point.bytes},
                                  {"value", point.value},
                                  {"median_us", point.median_us},
                                  {"p99_us", point.p99_us},
                                  {"max_us", point.max_us},
                                  {"noise", point.noise},
                                  {"wrong", wrong}})
                        : object({{"bytes", point.bytes},
                                  {"value", point.value},
                                  {"in_place", point.in_place},
                                  {"time_us", point.time_us},
                                  {"algbw_gb_s", algbw_gb_s(point.bytes, point.time_us)},
                                  {"busbw_gb_s", point.value},
                                  {"mean_time_busbw_gb_s", point.mean_time_value},
                                  {"rank_spread", point.rank_spread},
                                  {"noise", point.noise},
                                  {"median_us", point.median_us},
                                  {"p99_us", point.p99_us},
                                  {"max_us", point.max_us},
                                  {"wrong", wrong}}));
  }
  return sizes;
}

Json groups_json(const Result& result) {
  Json groups = Json::array();
  for (const Group& group : result.measurement->groups) {
    const GroupVerdict& verdict = result.groups.at(groups.size());
    const Point* point = pick_point(group, result.measurement->test, result.statistic);
    groups.push_back(object({{"hosts", group.hosts},
                             {"round", group.round},
                             {"gpus", group.gpus},
                             {"value", point != nullptr ? point->value : unknown},
                             {"problem", text_or_null(group.reason)},
                             {"status", name_of(verdict.status)},
                             {"reason", text_or_null(verdict.reason)},
                             {"endpoints", group.endpoints},
                             {"figures", group.figures.whole()}}));
  }
  return groups;
}

Json result_json(const Report& report, const Result& result) {
  const Measurement& measurement = *result.measurement;
  const Point none;
  const Point& point = result.point != nullptr ? *result.point : none;
  Json baselines = Json::array();
  for (const Comparison& comparison : result.against_baselines)
    baselines.push_back(comparison_json(comparison));
  return object({{"test", measurement.test.name()},
                 {"nodes", count_or_null(measurement.shape.nodes)},
                 {"gpus_per_node", count_or_null(measurement.shape.gpus_per_node)},
                 {"variant", text_or_null(measurement.variant)},
                 {"hosts", result.group->hosts.empty() ? Json() : Json(result.group->hosts)},
                 {"value", result.value},
                 {"unit", result.unit()},
                 {"threshold", result.threshold},
                 {"ceiling", result.ceiling.expected},
                 {"scale", result.scale},
                 {"status", name_of(result.status)},
                 {"reason", result.reason},
                 {"also_covers", measurement.also_covers},
                 {"device", text_or_null(measurement.device)},
                 {"label", text_or_null(measurement.label)},
                 {"concurrency", count_or_null(measurement.concurrency)},
                 {"item", text_or_null(measurement.item)},
                 {"figures", result.group->figures.whole()},
                 {"data_type", text_or_null(measurement.data_type)},
                 {"statistic", result.statistic.text()},
                 {"bytes", count_or_null(point.bytes)},
                 {"noise", point.noise},
                 {"rank_spread", point.rank_spread},
                 {"tolerance", result.tolerance},
                 {"limit_source", text_or_null(result.limit_source)},
                 {"clause", text_or_null(result.applied != nullptr ? result.applied->clause : "")},
                 {"hard_bound", result.ceiling.hard},
                 {"share_of_ceiling", result.share_of_ceiling()},
                 {"wire_gb_s", result.wire_gb_s},
                 {"efficiency", result.efficiency},
                 {"node_scale", result.node_scale},
                 {"node_efficiency", result.node_efficiency},
                 {"against_variant", comparison_json(result.against_variant)},
                 {"against_baseline", comparison_json(worst_against_baseline(result))},
                 {"against_baselines", baselines},
                 {"healthy", result.healthy},
                 {"explanation", text_or_null(is_it_normal(report, result))},
                 {"causes", report.causes_of(result).likely},
                 {"next_step", text_or_null(report.causes_of(result).next_step)},
                 {"transport", transport_json(*result.group->transport)},
                 {"counters", result.group->traffic->empty() ? Json() : Json(*result.group->traffic)},
                 {"notes", measurement.notes},
                 {"source", result.run->source},
                 {"groups", groups_json(result)},
                 {"sizes", sizes_json(result)}});
}

Json node_json(const NodeVerdict& node, const Strings& names) {
  Json items = Json::object();
  for (std::size_t index = 0; index < node.items.size(); ++index) {
    Messages reasons;
    for (const Shortfall& shortfall : node.items[index].shortfalls) reasons.push_back(shortfall.text);
    items[names[index]] = {{"status", name_of(node.items[index].status)}, {"reasons", reasons}};
  }
  return {{"host", node.host}, {"passed", node.passed()}, {"items", items}};
}

Json run_json(const Run& run) {
  return object({{"source", run.source},
                 {"program", run.program()},
                 {"command", text_or_null(run.command)},
                 {"backend", text_or_null(run.backend)},
                 {"rehearsal", run.rehearsal},
                 {"gpu", text_or_null(run.gpu_name)},
                 {"environment", run.environment},
                 {"inventory", run.cluster ? Json(run.usual_traits()) : Json()},
                 {"nvlink_cliques", run.cluster ? Json(hosts_by_clique(*run.cluster)) : Json()},
                 {"transport", transport_json(run.transport)},
                 {"notes", run.notes}});
}

Json topology_json(const Report& report) {
  const Wiring& wiring = report.inputs->wiring;
  if (wiring.tools.empty()) return {};
  const Topology& topology = wiring.best();
  return object({{"sources", wiring.tools},
                 {"hosts", topology.hosts.size()},
                 {"leaves", topology.leaf_count()},
                 {"spines", topology.spine_count()},
                 {"cables", wiring.cabled.cables.size()},
                 {"nameless_adapters", topology.nameless_count()},
                 {"cabled_oversubscription", wiring.cabled_ratio()},
                 {"measured_oversubscription", report.fabric.spine.value_or(SpineFigures{}).ratio()},
                 {"bisection_gb_s", report.fabric.bisection_gb_s}});
}

Json finding_json(const Finding& finding) {
  Json json = object({{"kind", name_of(finding.kind)},
                      {"subject", finding.subject},
                      {"message", finding.message},
                      {"confidence", finding.confidence ? Json(name_of(*finding.confidence)) : Json()},
                      {"action", name_of(action_of(finding))}});
  if (std::isfinite(finding.loss.share))
    json["loss"] = object({{"share", finding.loss.share}, {"error", finding.loss.error}});
  if (const auto& task = finding.task) {
    json["cable"] = object({{"switch", task->at_switch},
                            {"port", text_or_null(task->port)},
                            {"other_end", text_or_null(task->other_end)},
                            {"task", task->task}});
  }
  return json;
}

Json fault_json(const Report& report, const Fault& fault) {
  Strings kinds;
  for (const std::size_t place : fault.findings) add_once(kinds, name_of(report.findings[place].kind));
  return object({{"part", fault.where.text()},
                 {"summary", fault.summary},
                 {"action", name_of(fault.action)},
                 {"party", name_of(fault.party)},
                 {"confidence", name_of(fault.confidence)},
                 {"hosts", fault.hosts},
                 {"next_step", text_or_null(fault.next_step)},
                 {"retest", retest_for(report, report, fault)},
                 {"figures", worst_figures_of(fault)},
                 {"findings", kinds}});
}

Json attempts_json(const Report& report) {
  Json all = Json::array();
  for (const Attempt& attempt : attempts_of(report)) {
    Json hosts = Json::array();
    for (const auto& [name, outcome] : attempt.hosts) {
      hosts.push_back(object({{"name", name},
                              {"status", name_of(outcome.status)},
                              {"action", name_of(outcome.action)},
                              {"reasons", outcome.reasons},
                              {"swapped", outcome.swaps}}));
    }
    all.push_back(object({{"started_unix_time", attempt.started_unix_time}, {"hosts", hosts}}));
  }
  return all;
}

Json step_json(const StepEstimate& estimate) {
  const JobStep& step = *estimate.run->step;
  Json patterns = Json::array();
  for (const PatternCost& cost : estimate.costs) {
    patterns.push_back(object({{"name", cost.pattern->name},
                               {"test", cost.pattern->test},
                               {"ranks", cost.pattern->members},
                               {"full_bytes", cost.pattern->full_bytes},
                               {"bytes", cost.pattern->bytes},
                               {"time_s", cost.time_s},
                               {"slowed", cost.slowed},
                               {"slows_products", cost.slows_products},
                               {"step_s", cost.step_s},
                               {"exposed_s", cost.exposed_s}}));
  }
  return object({{"workload", step.workload},
                 {"source", estimate.run->source},
                 {"layout", step.layout()},
                 {"size_divisor", step.divisor},
                 {"patterns", patterns},
                 {"tflops", estimate.tflops},
                 {"step_s", estimate.step_s},
                 {"products_s", estimate.products_s},
                 {"communication_s", estimate.communication_s},
                 {"exposed_s", estimate.exposed_s},
                 {"bubble_s", estimate.bubble_s},
                 {"limited_by", text_or_null(estimate.limiting_part())},
                 {"most_tokens_per_s", estimate.tokens_per_s}});
}

Json hosts_passing_json(const Report& report) {
  if (!report.profile || std::isnan(report.profile->hosts_passing)) return {};
  return object({{"share", report.share_passing()},
                 {"min", report.profile->hosts_passing},
                 {"met", report.enough_hosts_pass()}});
}

Json coverage_json(const Coverage& coverage) {
  const auto tally = [](const std::optional<Tally>& counts) {
    return counts ? Json{{"covered", counts->done}, {"of", counts->wanted}} : Json();
  };
  return {{"text", describe_coverage(coverage)},      {"hosts", tally(coverage.hosts)},
          {"pairs", tally(coverage.pairs)},           {"rails", tally(coverage.rails)},
          {"directions", tally(coverage.directions)}, {"items", tally(coverage.items)}};
}

Json tuning_json(const Run& run) {
  const TuningOutcome outcome = conclude_tuning(run.tuning);
  Json json{{"source", run.source},
            {"use", outcome.is_worth_it ? Json(outcome.best->settings) : Json::object()},
            {"gain", outcome.gain},
            {"noise", outcome.noise},
            {"worst_loss", outcome.worst_loss}};
  for (const auto& [launch, gain] : outcome.tried)
    json["tried"].push_back({{"settings", launch->settings}, {"gain", gain}});
  return json;
}

}  // namespace

std::string render_json(const Report& report) {
  Json json{{"verdict", name_of(report.verdict)},
            {"headline", report.headline()},
            {"depth", name_in(std::array{"quick", "partial", "full"}, report.depth.kind)},
            {"version", version},
            {"cluster", text_or_null(report.inputs->cluster_name)},
            {"scope", report.scope},
            {"speed_judged", report.speed_judged},
            {"coverage", coverage_json(report.coverage)},
            {"profile", report.profile ? Json(report.profile->name) : Json()},
            {"profile_note", report.profile_note},
            {"cautions", report.cautions},
            {"failures", report.failures},
            {"missing", report.missing},
            {"unreadable", report.inputs->unreadable},
            {"ignored", report.inputs->ignored},
            {"exclude", text_or_null(host_list(report.exclude))},
            {"hosts_passing", hosts_passing_json(report)},
            {"topology", topology_json(report)},
            {"without", report.without},
            {"attempts", attempts_json(report)},
            {"smallest_losses", Json::array()},
            {"faults", Json::array()},
            {"hosts", Json::array()},
            {"findings", Json::array()},
            {"results", Json::array()},
            {"nodes", Json::array()},
            {"inputs", Json::array()}};
  for (const NodeVerdict& node : report.nodes) json["nodes"].push_back(node_json(node, report.items));
  for (const Fault& fault : report.faults) json["faults"].push_back(fault_json(report, fault));
  for (const Finding& finding : report.findings) json["findings"].push_back(finding_json(finding));
  const auto inventory = latest_inventory(report.inputs->runs);
  for (const HostVerdict& host : report.hosts) {
    json["hosts"].push_back(object({{"name", host.name},
                                    {"status", name_of(host.status)},
                                    {"action", name_of(host.action)},
                                    {"reasons", host.reasons}}));
    if (!inventory.contains(host.name)) continue;
    for (const Gpu& gpu : inventory.at(host.name)->gpus) {
      json["hosts"].back()["gpus"].push_back(
          object({{"uuid", gpu.uuid}, {"serial", text_or_null(gpu.serial)}}));
    }
  }
  for (const Result& result : report.results) json["results"].push_back(result_json(report, result));
  for (const Run& run : report.inputs->runs) json["inputs"].push_back(run_json(run));
  for (const SmallestLoss& loss : report.smallest_losses)
    json["smallest_losses"].push_back(object({{"case", loss.key.subject()}, {"share", loss.share}}));
  for (const StepEstimate& estimate : estimate_steps(report))
    json["step_estimates"].push_back(step_json(estimate));
  for (const Run& run : report.inputs->runs)
    if (!run.tuning.empty()) json["tuning"].push_back(tuning_json(run));
  // Escaped to ASCII, so that no control character of any range reaches a terminal.
  return json.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace shakedown
