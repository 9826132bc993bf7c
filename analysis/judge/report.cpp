#include "analysis/report.h"

#include <array>
#include <cmath>

namespace shakedown {

std::string Result::subject() const {
  if (measurement->shape.nodes > 0) return fmt::format("{} {}", measurement->test, measurement->shape.name());
  const std::string& which = measurement->device.empty() ? measurement->label : measurement->device;
  return which.empty() ? measurement->test : measurement->test + " " + which;
}

std::string part_of(const std::string& test) {
  constexpr std::array parts{"collectives", "RDMA", "training", "nodes"};
  return parts.at(static_cast<std::size_t>(kind_of(test).family));
}

std::string Result::part() const {
  if (run->program == "dcgmi") return "DCGM";
  if (run->program == "table" && !measurement->item.empty()) return "node figures";
  // What node_check measures of collectives and RDMA says nothing of the fabric.
  return measurement->item.empty() ? part_of(measurement->test) : "nodes";
}

std::ptrdiff_t NodeVerdict::passed() const {
  return std::count_if(items.begin(), items.end(),
                       [](const ItemVerdict& item) { return item.status == Status::pass; });
}

Status NodeVerdict::worst() const {
  return std::max_element(items.begin(), items.end(),
                          [](const ItemVerdict& a, const ItemVerdict& b) { return a.status < b.status; })
      ->status;
}

std::string format_quantity(double value, const std::string& unit) {
  if (unit.empty()) return fmt::format("{:g}", value);
  return format_figure(value) + (unit == "%" ? "" : " ") + unit;
}

namespace {

std::string key_of(const Finding& finding) {
  return join({finding.kind, finding.subject, finding.confidence.empty() ? finding.message : ""}, "\n");
}

int strength_of(const Finding& finding) {
  return finding.confidence == "high" ? 2 : finding.confidence == "medium" ? 1 : 0;
}

}  // namespace

void Report::add_finding(const Finding& finding) {
  if (finding_places_.emplace(key_of(finding), findings.size()).second) findings.push_back(finding);
}

void Report::add_suspect(const Finding& finding) {
  add_finding(finding);
  Finding& known = findings[finding_places_.at(key_of(finding))];
  const std::optional<Strings> withholds = known.withholds ? known.withholds : finding.withholds;
  if (strength_of(finding) > strength_of(known)) known = finding;
  known.withholds = withholds;
}

void Report::drop_findings(const std::function<bool(const Finding&)>& unwanted) {
  finding_places_.clear();
  for (const Finding& finding : std::exchange(findings, {})) {
    if (!unwanted(finding)) add_finding(finding);
  }
}

void Report::add_gap(const Run* run, const std::string& text) {
  missing.push_back(run == nullptr ? text : fmt::format("{}: {}", run->source, text));
  gaps.push_back({run, missing.back()});
}

std::string Report::headline() const {
  return name_of(verdict) + (verdict == ExitCode::pass && !speed_judged ? " (speed not judged)" : "");
}

Action action_of(const Finding& finding) {
  if (finding.action) return *finding.action;
  if (finding.kind.starts_with("suspect_"))
    return finding.confidence == "low" ? Action::retest : Action::repair;
  static const std::map<std::string, Action> usual{{"target_unreachable", Action::configure},
                                                   {"transport_downgrade", Action::configure},
                                                   {"environment_differs", Action::configure},
                                                   {"launch_warning", Action::configure},
                                                   {"nvls_off", Action::configure},
                                                   {"busbw_above_rails", Action::accept},
                                                   {"best_concurrency", Action::accept},
                                                   {"fastest_batch", Action::accept},
                                                   {"port_not_a_rail", Action::accept},
                                                   {"improvement", Action::accept}};
  return usual.contains(finding.kind) ? usual.at(finding.kind) : Action::retest;
}

std::string name_of(Status status) {
  constexpr std::array names{"PASS", "EVIDENCE", "SKIP", "ERROR", "FAIL"};
  return names.at(static_cast<std::size_t>(status));
}

std::string name_of(ExitCode verdict) {
  return verdict == ExitCode::pass ? "PASS" : verdict == ExitCode::fail ? "FAIL" : "INCOMPLETE";
}

std::string format_percent(double fraction) {
  if (!std::isfinite(fraction)) return "-";
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.00995 && fraction != 0 ? 2 : 1);
}

}  // namespace shakedown
