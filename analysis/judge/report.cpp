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

void Report::add_finding(const Finding& finding) {
  const bool known = std::any_of(findings.begin(), findings.end(), [&](const Finding& other) {
    return other.message == finding.message && other.subject == finding.subject && other.kind == finding.kind;
  });
  if (!known) findings.push_back(finding);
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
