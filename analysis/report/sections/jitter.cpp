#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {

Section jitter_section(const Report& report) {
  Section section{.title = tr("Single operations at small sizes, in us"),
                  .table = table_of({tr("Case"), tr("Hosts")},
                                    {tr("At"), tr("Median"), tr("99th percentile"), tr("Worst")})};
  // A job waits for its slowest GPU, so only the largest shape of each test is shown, where it did worst.
  std::map<Test, std::tuple<int, double, Messages>> rows;
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if (!measurement.test.is(Scope::collective) || !is_main_variant(report, *ref.result)) continue;
    for (const Point& point : ref.group().points) {
      auto& [ranks, p99_us, row] = rows[measurement.test];
      if (point.in_place || !(point.p99_us > 0) ||
          std::pair(measurement.shape.ranks(), point.p99_us) <= std::pair(ranks, p99_us))
        continue;
      ranks = measurement.shape.ranks();
      p99_us = point.p99_us;
      row = {ref.result->subject(),          short_host_list(ref.group().hosts), format_size(point.bytes),
             format_figure(point.median_us), format_figure(point.p99_us),        format_figure(point.max_us)};
    }
  }
  for (const auto& [test, worst] : rows)
    if (std::get<0>(worst) > 0) section.table.rows.push_back(std::get<2>(worst));
  return section;
}

}  // namespace shakedown
