#pragma once

#include <string>
#include <vector>

#include "analysis/model/report.h"
#include "analysis/report/charts/chart.h"
#include "lib/core/terminal.h"

namespace shakedown {

/// All text in a document is plain. Each renderer escapes it for its own medium.
struct TextTable {
  struct Column {
    Message title;
    bool numeric = false;
  };
  std::vector<Column> columns;
  std::vector<Messages> rows;
  /// How many of the first columns say what a row is about.
  std::size_t keys = 1;
};

/// A table with columns of text, then of figures, and then of text again.
inline TextTable table_of(const Messages& leading, const Messages& figures, const Messages& trailing = {}) {
  TextTable table{.keys = leading.size()};
  for (const Messages* titles : {&leading, &figures, &trailing}) {
    for (const Message& title : *titles) table.columns.push_back({title, titles == &figures});
  }
  return table;
}

struct Bullet {
  Message text;
  Messages details;
  /// The hand-over report says it elsewhere.
  bool repeated = false;
};

struct Section {
  enum class List { plain, numbered, checklist };

  Message title;
  List list = List::plain;
  /// It stands beside the verdict on the first screen.
  bool leads = false;
  std::vector<Bullet> bullets;
  TextTable table;
  std::vector<Chart> charts;
  /// Lines to be copied out and sent.
  Messages letter;
  /// Shown after the rest.
  Messages remarks;

  [[nodiscard]] bool empty() const {
    return bullets.empty() && table.rows.empty() && charts.empty() && letter.empty() && remarks.empty();
  }
};

/// A report as a person reads it: the first section's title is the verdict.
using Document = std::vector<Section>;

/// How much a document for a terminal holds. At a `glance` the collectives are a matrix, and what several
/// results or hosts share is said once.
enum class Detail { glance, full };

/// Its last section is the inputs.
Document compose(const Report& report, Detail detail = Detail::full);
/// The verdict and its blockers.
Document compose_summary(const Report& report);
/// The same and more, for those who sign: blockers, next steps, plots, a checklist and letters to vendors.
Document compose_handover(const Report& report);

/// So wide that no line is broken.
inline constexpr std::size_t unlimited_columns = std::numeric_limits<int>::max();

std::string render_text(const Document& document, const Language& say,
                        const Terminal& terminal = {unlimited_columns});
std::string render_markdown(const Document& document, const Language& say);
std::string render_html(const Document& document, Verdict verdict, const Language& say);

/// The verdict and its first reason in one line, which can be a scheduler's reason for draining the host.
std::string render_gate(const Report& report, const Language& say);

/// These two carry every result and every figure, for programs.
std::string render_json(const Report& report);
std::string render_csv(const Report& report);

/// A test for the cluster, and one for each host.
std::string render_junit(const Report& report);
std::string render_prometheus(const Report& report);
/// The bytes of a workbook.
std::string render_xlsx(const Report& report);
/// As CSV. Throws if no input has one.
std::string render_inventory(const Report& report);

/// Text that can stand in an element or a quoted attribute.
std::string xml_text(const std::string& raw);
/// The results.json of each GPU's concurrency sweep, by a name fit for a folder. Throws if there is none.
std::map<std::string, std::string> render_results_json(const Report& report);

}  // namespace shakedown
