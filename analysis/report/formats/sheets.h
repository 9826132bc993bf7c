#pragma once

#include "analysis/model/report.h"
#include "analysis/report/host_figures.h"

// A report as tables for a spreadsheet.

namespace shakedown {

struct Sheet {
  /// A number that is unknown is an empty cell.
  using Cell = std::variant<Message, double>;
  using Row = std::vector<Cell>;

  Message name;
  /// The heading comes first.
  std::vector<Row> rows;
};

Sheet summary_sheet(const Report& report);
Sheet results_sheet(const Report& report);
/// These two have a column for each case.
Sheet hosts_sheet(const Report& report, const FleetFigures& figures);
Sheet gpus_sheet(const Report& report, const FleetFigures& figures);
Sheet faults_sheet(const Report& report);
Sheet findings_sheet(const Report& report);
/// Each GPU and port, as the latest results file of its host has it.
Sheet inventory_sheet(const Report& report);

std::string csv_of(const Sheet& sheet);

}  // namespace shakedown
