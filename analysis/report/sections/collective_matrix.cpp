// Collectives against shapes, as a vendor's card has them.

#include "analysis/judge/case_judge.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

using ByShape = std::map<Shape, const Result*>;

Message with_status(const Message& figure, const Result& result) {
  if (result.status <= Status::evidence) return figure;
  const std::string status = name_of(result.status);
  return figure.empty() || figure.english() == "-" ? status : figure + (" " + status);
}

/// What node_check passes at a small size would read as a slow link beside the other figures.
Result as_shown(const Result& result) {
  Result shown = result.status > Status::evidence ? result : at_full_size(result).value_or(result);
  if (shown.point != result.point) shown.threshold = shown.scale = shown.node_scale = unknown;
  return shown;
}

Message scale_of(double scale) { return scale > 0 && scale != 1 ? format_ratio(scale) : ""; }

class CollectiveMatrix {
 public:
  explicit CollectiveMatrix(const Report& report) {
    const auto gravity = [](const Result* result) {
      return std::pair(std::max(result->status, Status::evidence), -std::fmax(as_shown(*result).value, 0));
    };
    for (const Result& result : report.results) {
      if (!is_in_the_matrix(result)) continue;
      const Measurement& measurement = *result.measurement;
      add_once(tests_, measurement.test);
      shapes_.insert(measurement.shape);
      const std::string variant = is_main_variant(report, result) ? "" : measurement.variant;
      const Result*& cell = cells_[measurement.test][variant][measurement.shape];
      if (cell == nullptr || gravity(&result) > gravity(cell)) cell = &result;
    }
  }

  TextTable build() {
    Messages titles;
    for (const Shape& shape : shapes_) titles.emplace_back(shape.name());
    table_ = table_of({tr("Test")}, titles);
    for (const Test& test : tests_) {
      add_figures(test, cells_[test][""]);
      for (const auto& [variant, cells] : cells_[test]) {
        if (variant.empty()) continue;
        add_row(indent_ + variant, cells, [](const Result& result) {
          const std::optional<Comparison>& other = result.against_variant;
          return with_status(other ? format_ratio(other->ratio) : format_figure(result.value), result);
        });
      }
    }
    return table_;
  }

 private:
  void add_figures(const Test& test, const ByShape& cells) {
    add_row(test.name(), cells,
            [](const Result& result) { return with_status(format_figure(result.value), result); });
    add_row(indent_ + tr("at the size"), cells, [](const Result& result) -> Message {
      const bool sized = result.statistic.kind == Statistic::Kind::size && result.status > Status::evidence;
      return sized ? format_size(result.statistic.bytes) : "";
    });
    add_row(indent_ + tr("limit"), cells, [](const Result& result) -> Message {
      return std::isfinite(result.threshold) ? format_figure(result.least_accepted()) : "";
    });
    add_row(indent_ + tr("scale"), cells, [](const Result& result) { return scale_of(result.scale); });
    add_row(indent_ + tr("by nodes"), cells,
            [](const Result& result) { return scale_of(result.node_scale); });
  }

  /// A row that would be blank is left out, unless it names the test.
  void add_row(const Message& label, const ByShape& cells, Message (*text_of)(const Result&)) {
    Messages row{label};
    for (const Shape& shape : shapes_)
      row.push_back(cells.contains(shape) ? text_of(as_shown(*cells.at(shape))) : "");
    const bool blank = std::all_of(row.begin() + 1, row.end(), std::mem_fn(&Message::empty));
    if (!blank || !label.english().starts_with(' ')) table_.rows.push_back(row);
  }

  Message indent_ = std::string(2, ' ');
  Tests tests_;
  std::set<Shape> shapes_;
  /// By variant too. The gating one has no name here.
  std::map<Test, std::map<std::string, ByShape>> cells_;
  TextTable table_;
};

}  // namespace

bool is_in_the_matrix(const Result& result) {
  const Measurement& measurement = *result.measurement;
  return measurement.test.is(Scope::collective) && measurement.test.has_peers() &&
         measurement.shape.nodes > 0 && !measurement.diagnostic && !result.run->is_of_a_workload();
}

Section collective_matrix(const Report& report) {
  Section section{.title = tr("Collectives: bus bandwidth in GB/s, by nodes x GPUs per node"),
                  .table = CollectiveMatrix(report).build()};
  if (section.table.rows.empty()) return section;
  section.remarks = {
      tr("Each figure is the worst group's. The scale is against the fewest GPUs per node, and a variant's "
         "factor against the figure above it. --full lists every result.")};
  if (std::ranges::any_of(report.results,
                          [](const Result& result) { return result.measurement->variant == split_variant; }))
    section.remarks.push_back(tr("In the variant split, several groups ran side by side on the same hosts."));
  const auto of_one_rank = [](const auto& column) { return column.title.english() == Shape{1, 1}.name(); };
  if (std::ranges::any_of(section.table.columns, of_one_rank))
    section.remarks.push_back(remark_on_one_rank());
  return section;
}

Message remark_on_one_rank() {
  return tr("With one rank nothing crosses a link: the figure is 0 by definition, or that of a local copy.");
}

}  // namespace shakedown
