#include <cmath>

#include "analysis/report/document.h"

namespace shakedown {
namespace {

/// Quoted where it must be, and never a formula: a spreadsheet shows a leading apostrophe as plain text.
std::string csv_text(const std::string& raw) {
  std::string text = printable(raw);
  if (contains("=+-@", trim(text).substr(0, 1)) && !trim(text).empty()) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string csv_number(double value) { return std::isfinite(value) ? fmt::format("{:.10g}", value) : ""; }

std::string csv_count(int count) { return count > 0 ? std::to_string(count) : ""; }

}  // namespace

std::string render_csv(const Report& report) {
  std::string out(csv_report_start);
  out +=
      "bytes,noise,threshold,ceiling,share_of_ceiling,wire_gb_s,scale,efficiency,node_scale,node_efficiency,"
      "status,reason,backend,rehearsal,source,verdict\n";
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    const bool sized = result.point != nullptr && result.point->bytes > 0;
    out += join({csv_text(measurement.test.name()),
                 csv_count(measurement.shape.nodes),
                 csv_count(measurement.shape.gpus_per_node),
                 csv_text(measurement.variant),
                 csv_text(measurement.device),
                 csv_text(join(result.group->hosts, " ")),
                 csv_number(result.value),
                 csv_text(result.unit()),
                 result.statistic.text(),
                 sized ? std::to_string(result.point->bytes) : "",
                 csv_number(result.noise()),
                 csv_number(result.threshold),
                 csv_number(result.ceiling.expected),
                 csv_number(result.share_of_ceiling()),
                 csv_number(result.wire_gb_s),
                 csv_number(result.scale),
                 csv_number(result.efficiency),
                 csv_number(result.node_scale),
                 csv_number(result.node_efficiency),
                 name_of(result.status),
                 csv_text(result.reason.english()),
                 csv_text(result.run->backend),
                 result.run->rehearsal ? "true" : "false",
                 csv_text(result.run->source),
                 name_of(report.verdict)},
                ",");
    out += '\n';
  }
  return out;
}

}  // namespace shakedown
