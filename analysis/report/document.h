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
    /// By row: the anchor that its cell leads to, if any.
    Strings links;
  };
  std::vector<Column> columns;
  std::vector<Messages> rows;
  /// How many of the first columns say what a row is about.
  std::size_t keys = 1;
  /// By row, if links lead to them.
  Strings anchors;
  /// It is never cut short, and a browser can search, filter and sort it.
  bool is_an_index = false;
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
  /// For links to it.
  std::string anchor;
};

struct Section {
  /// In a browser, a `folded` list shows each bullet's details when it is opened.
  enum class List { plain, numbered, folded };
  /// In a browser, the appendix is folded, and is printed only if it has been opened.
  enum class Place { first_page, body, appendix };

  Message title;
  List list = List::plain;
  Place place = Place::body;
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

Document compose(const Report& report, Detail detail = Detail::full);
/// The verdict, the faults and the gaps.
Document compose_summary(const Report& report);
/// For those who sign: one page that sums it up, then the clauses, every host and the evidence.
Document compose_handover(const Report& report);
/// All about one host of the report.
Document compose_host(const Report& report, HostId host);
/// An item and a command for each of that vendor's faults. Nothing if it has none.
std::optional<Document> compose_letter(const Report& report, Party vendor);
/// One page to sign. It reads the input files again, for their checksums, and throws if it cannot.
Document compose_certificate(const Report& report);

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
std::string render_xlsx(const Report& report, const Language& say);
/// As CSV. Throws if no input has one.
std::string render_inventory(const Report& report);

/// Text that can stand in an element or a quoted attribute.
std::string xml_text(const std::string& raw);
/// The results.json of each GPU's concurrency sweep, by a name fit for a folder. Throws if there is none.
std::map<std::string, std::string> render_results_json(const Report& report);

}  // namespace shakedown
