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
    Strings cells{csv_text(measurement.test.name()), csv_count(measurement.shape.nodes),
                  csv_count(measurement.shape.gpus_per_node)};
    for (const std::string& text : {measurement.variant, measurement.device, join(result.group->hosts, " ")})
      cells.push_back(csv_text(text));
    cells.insert(cells.end(), {csv_number(result.value), csv_text(result.unit()), result.statistic.text(),
                               sized ? std::to_string(result.point->bytes) : ""});
    for (const double figure :
         {result.noise(), result.threshold, result.ceiling.expected, result.share_of_ceiling(),
          result.wire_gb_s, result.scale, result.efficiency, result.node_scale, result.node_efficiency}) {
      cells.push_back(csv_number(figure));
    }
    out += fmt::format("{},{},{},{},{},{},{}\n", join(cells, ","), name_of(result.status),
                       csv_text(result.reason.english()), csv_text(result.run->backend),
                       result.run->rehearsal, csv_text(result.run->source), name_of(report.verdict));
  }
  return out;
}

}  // namespace shakedown
