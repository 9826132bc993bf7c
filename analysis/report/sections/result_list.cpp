#include <cmath>

#include "analysis/judge/comparison.h"
#include "analysis/report/sections.h"
#include "analysis/report/sections/rail_grid.h"

namespace shakedown {
namespace {

Messages matrix_row(const Report& report, const Result& result, bool by_nodes) {
  const Measurement& measurement = *result.measurement;
  const bool ambiguous =
      report.inputs->runs.size() > 1 || measurement.groups.size() > 1 || measurement.shape.nodes == 0;
  return {measurement.test.name(),
          measurement.shape.nodes > 0 ? measurement.shape.name() : "",
          measurement.also_covers.empty() ? measurement.variant : tr("any pxn"),
          measurement.device,
          ambiguous ? origin_of(result) : "",
          format_figure(result.value),
          result.unit(),
          result.point != nullptr && result.point->bytes > 0 ? format_size(result.point->bytes) : "",
          format_percent(result.noise()),
          format_percent(result.point != nullptr ? result.point->rank_spread : unknown),
          format_figure(result.threshold),
          format_figure(result.ceiling.expected),
          format_percent(result.share_of_ceiling()),
          format_figure(result.wire_gb_s),
          format_ratio(result.scale),
          format_percent(result.efficiency),
          by_nodes ? format_ratio(result.node_scale) : "",
          name_of(result.status)};
}

}  // namespace

Section result_list(const Report& report, Detail detail) {
  Section section{.title = tr("Results")};
  section.table.columns = {{tr("Test")},         {tr("Shape")},          {tr("Variant")},
                           {tr("Device")},       {tr("Hosts")},          {tr("Value"), true},
                           {tr("Unit")},         {tr("At"), true},       {tr("Noise"), true},
                           {tr("Spread"), true}, {tr("Limit"), true},    {tr("Ceiling"), true},
                           {tr("Share"), true},  {tr("Wire"), true},     {tr("Scale"), true},
                           {tr("Eff."), true},   {tr("By nodes"), true}, {tr("Status")}};
  section.table.keys = 5;
  const bool by_nodes = std::ranges::any_of(
      report.results, [](const Result& result) { return result.node_scale > 0 && result.node_scale != 1; });
  const auto belongs = [&](const Result& result) {
    return result.measurement->test.has_peers() && !is_on_a_grid(result) &&
           (detail == Detail::full || (!is_in_the_matrix(result) && !result.run->is_of_a_workload()));
  };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(report.results, belongs));
  const bool many = count > max_rows;
  for (const Result& result : report.results) {
    if (section.table.rows.size() == max_rows) break;
    if (!belongs(result) || (many && result.status <= Status::evidence)) continue;
    section.table.rows.push_back(matrix_row(report, result, by_nodes));
  }
  if (many) {
    section.remarks.push_back(
        tr("Of {} results, only those that did not pass are listed, up to {}; --format csv has them all.",
           count, max_rows));
  }
  if (std::ranges::any_of(report.results, [&](const Result& result) {
        return belongs(result) && std::isfinite(result.scale) &&
               result.measurement->test.is(Scope::collective);
      })) {
    section.remarks.emplace_back(
        tr("Value is bus bandwidth. Scale and Eff. are against the fewest GPUs per node, By nodes against "
           "the fewest nodes."));
  }

  const auto of_one_rank = [](const Messages& row) { return has(row, Message(Shape{1, 1}.name())); };
  if (std::ranges::any_of(section.table.rows, of_one_rank)) section.remarks.push_back(remark_on_one_rank());
  if (detail == Detail::full) return section;
  // A blank column is dropped.
  for (Messages& row : section.table.rows)
    for (const std::size_t minor : {9U, 13U, 14U, 15U, 16U}) row[minor] = "";
  return section;
}

Section comparison_section(const Report& report, bool of_baselines) {
  Section section{.title = of_baselines ? tr("Each result against the baseline") : tr("Variants")};
  section.table.columns = {
      {tr("Case")}, {tr("Value"), true}, {tr("Against")}, {tr("Its value"), true}, {tr("Outcome")}};
  for (const Result& result : report.results) {
    std::vector<Comparison> all = of_baselines ? result.against_baselines : std::vector<Comparison>{};
    if (!of_baselines && result.against_variant) all = {*result.against_variant};
    for (const Comparison& comparison : all) {
      section.table.rows.push_back({result.case_name(), format_figure(comparison.other * comparison.ratio),
                                    comparison.against, format_figure(comparison.other),
                                    describe(comparison)});
    }
  }
  return section;
}

Section change_section(const Report& report) {
  Section section{.title = tr("Against the baseline")};
  section.table = table_of({tr("Case"), tr("Against")}, {tr("Before"), tr("Now")}, {tr("Outcome")});
  for (const Change& change : report.changes) {
    const GroupRef& sample = change.moved[0];
    section.table.rows.push_back(
        {name_with_variant(change.key), change.baseline->name, sample.quoted(change.before),
         sample.quoted(change.before * change.ratio),
         change.outcome == Comparison::Outcome::same ? name_of(change.outcome) : describe(change)});
  }
  return section;
}

}  // namespace shakedown
