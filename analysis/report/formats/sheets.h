#pragma once

#include "analysis/model/report.h"

// A report as tables for a spreadsheet.

namespace shakedown {

struct Sheet {
  /// A number that is unknown is an empty cell.
  using Cell = std::variant<std::string, double>;
  using Row = std::vector<Cell>;

  std::string name;
  /// The heading comes first.
  std::vector<Row> rows;
};

Sheet results_sheet(const Report& report);
Sheet hosts_sheet(const Report& report);
Sheet faults_sheet(const Report& report);
Sheet findings_sheet(const Report& report);
/// Each GPU and port, as the latest results file of its host has it.
Sheet inventory_sheet(const Report& report);

std::string csv_of(const Sheet& sheet);

}  // namespace shakedown
