#include <cmath>

#include "analysis/report/document.h"
#include "analysis/report/formats/sheets.h"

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

/// Sizes are whole, and may have more digits than a figure is given.
std::string csv_number(double value) {
  if (!std::isfinite(value)) return "";
  return value == std::round(value) && value < 1e19 ? fmt::format("{:.0f}", value)
                                                    : fmt::format("{:.10g}", value);
}

}  // namespace

std::string csv_of(const Sheet& sheet) {
  std::string out;
  for (const Sheet::Row& row : sheet.rows) {
    Strings cells;
    for (const Sheet::Cell& cell : row) {
      cells.push_back(cell.index() == 0 ? csv_text(std::get<0>(cell).english())
                                        : csv_number(std::get<1>(cell)));
    }
    out += join(cells, ",") + "\n";
  }
  return out;
}

std::string render_csv(const Report& report) {
  // A file of one table has no other place for the cluster's verdict.
  Sheet sheet = results_sheet(report);
  for (Sheet::Row& row : sheet.rows) {
    const bool is_the_heading = &row == sheet.rows.data();
    row.emplace_back(is_the_heading ? "verdict" : name_of(report.verdict));
    if (!report.without.empty()) row.emplace_back(is_the_heading ? "without" : join(report.without, " "));
  }
  return csv_of(sheet);
}

std::string render_inventory(const Report& report) {
  const Sheet sheet = inventory_sheet(report);
  if (sheet.rows.size() == 1)
    throw Error("only a results file has an inventory, and there is none among the inputs");
  return csv_of(sheet);
}

}  // namespace shakedown
