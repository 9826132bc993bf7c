#include "analysis/model/report.h"

#include <array>
#include <cmath>

#include "lib/core/host_list.h"

namespace shakedown {

std::string Measurement::subject() const {
  if (shape.nodes > 0) {
    const bool of_a_pattern = variant == workload_variant && !label.empty();
    return fmt::format("{} {}{}", test, shape.name(), of_a_pattern ? " " + label : "");
  }
  std::string text = test.name();
  for (const std::string* which : {&device, &label}) text += which->empty() ? "" : " " + *which;
  return text;
}

Area::Area(const Test& test)
    : kind(std::array{nodes, collectives, rdma, training}.at(static_cast<std::size_t>(test->scope))) {
  if (test.is(Role::link_health)) kind = rdma;
  if (!test->program.empty() && test->program != name_in(tool_names, Tool::node_check))
    *this = {own_checks, test->program};
}

Message Area::name() const {
  return std::array<Message, 7>{
      tr("DCGM"), tr("RDMA"), tr("collectives"), tr("node figures"), tr("nodes"), tr("training"), program}
      .at(kind);
}

Area Result::area() const {
  if (run->tool == Tool::dcgmi) return Area::dcgm;
  if (run->tool == Tool::own_checks) return {Area::own_checks, run->own_name};
  // A workload describes a machine, and answers for the collectives only where a profile has limits for it.
  if (run->is_of_a_workload() && (!gated || measurement->test.is(Role::link_health))) return Area::training;
  if (measurement->test.is(Role::link_health) && run->tool == Tool::nccl_matrix) return Area::collectives;
  if (measurement->test.is(Role::link_health) && run->tool == Tool::train_scaling) return Area::training;
  // What node_check measures of collectives and RDMA says nothing of the fabric.
  return measurement->item.empty()  ? Area(measurement->test)
         : run->tool == Tool::table ? Area::node_figures
                                    : Area::nodes;
}

Status worse_of(Status a, Status b) {
  return a == Status::evidence ? b : b == Status::evidence ? a : std::max(a, b);
}

std::ptrdiff_t NodeVerdict::passed() const {
  return std::ranges::count(items, Status::pass, &ItemVerdict::status);
}

Status NodeVerdict::worst() const {
  return std::ranges::max_element(items, {}, &ItemVerdict::status)->status;
}

std::string format_quantity(double value, const std::string& unit) {
  if (unit.empty()) return fmt::format("{:g}", value);
  return format_figure(value) + (unit == "%" ? "" : " ") + unit;
}

namespace {

auto key_of(const Finding& finding) {
  return std::tuple(finding.kind, finding.subject, finding.confidence ? "" : finding.message);
}

}  // namespace

std::vector<GroupRef> Report::group_refs() const {
  std::size_t count = 0;
  for (const Result& result : results) count += result.groups.size();
  std::vector<GroupRef> all;
  all.reserve(count);
  for (const Result& result : results) {
    for (std::size_t index = 0; index < result.groups.size(); ++index) all.push_back({&result, index});
  }
  return all;
}

void Report::add_finding(const Finding& finding) {
  if (finding_places_.emplace(key_of(finding), findings.size()).second) findings.push_back(finding);
}

void Report::add_suspect(const Finding& finding) {
  add_finding(finding);
  Finding& known = findings[finding_places_.at(key_of(finding))];
  const std::optional<Strings> blocks_pass = known.blocks_pass ? known.blocks_pass : finding.blocks_pass;
  if (finding.confidence > known.confidence) known = finding;
  known.blocks_pass = blocks_pass;
}

void Report::drop_findings(const std::function<bool(const Finding&)>& unwanted) {
  finding_places_.clear();
  for (const Finding& finding : std::exchange(findings, {}))
    if (!unwanted(finding)) add_finding(finding);
}

void Report::add_gap(const Run* run, const Message& text) {
  missing.push_back(run == nullptr ? text : tr("{}: {}", run->source, text));
  gaps.push_back({run, missing.back()});
}

Message Report::headline() const {
  const Message left_out = without.empty() ? "" : tr(", without {}", short_host_list(without));
  if (verdict != Verdict::pass) return (verdict == Verdict::fail ? tr("FAIL") : tr("INCOMPLETE")) + left_out;
  Messages remarks;
  if (!speed_judged) {
    remarks.push_back(tr("speed not judged"));
  } else if (!depth.only_floors.empty()) {
    remarks.push_back(tr("speed not judged for {}", join_some(depth.only_floors, 3)));
  }
  const Message shortcuts = join(depth.shortcuts);
  if (depth.kind == Depth::Kind::quick) {
    remarks.push_back(shortcuts.empty() ? tr("quick") : tr("quick: {}", shortcuts));
  } else if (depth.kind == Depth::Kind::full) {
    remarks.push_back(shortcuts.empty() ? tr("full") : tr("full, but {}", shortcuts));
  } else if (!shortcuts.empty()) {
    remarks.push_back(shortcuts);
  }
  remarks.insert(remarks.end(), depth.unread.begin(), depth.unread.end());
  const Message how = remarks.empty() ? "" : tr(" ({})", join(remarks, tr("; ")));
  // Scripts look for "PASS, without" and for "PASS (speed not judged".
  return tr("PASS") + (speed_judged ? left_out + how : how + left_out) +
         (depth.areas.empty() ? "" : tr(", for {} only", depth.areas));
}

Action action_of(const Finding& finding) {
  using enum FindingKind;
  if (finding.action) return *finding.action;
  if (finding.is_suspect()) return finding.confidence == Confidence::low ? Action::retest : Action::repair;
  const auto among = [&](std::initializer_list<FindingKind> kinds) { return has(kinds, finding.kind); };
  if (among({target_unreachable, transport_downgrade, environment_differs, launch_warning, nvls_off}))
    return Action::configure;
  return among({busbw_above_rails, best_concurrency, fastest_batch, port_not_a_rail, improvement})
             ? Action::accept
             : Action::retest;
}

std::string name_of(Status status) {
  return name_in(std::array{"PASS", "EVIDENCE", "SKIP", "ERROR", "FAIL"}, status);
}

std::string name_of(Verdict verdict) {
  return verdict == Verdict::pass ? "PASS" : verdict == Verdict::fail ? "FAIL" : "INCOMPLETE";
}

std::string format_percent(double fraction) {
  if (!std::isfinite(fraction)) return "-";
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.00995 && fraction != 0 ? 2 : 1);
}

}  // namespace shakedown
