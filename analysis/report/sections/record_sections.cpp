// The report as a record: when it was measured, and what went before.

#include <ctime>

#include "analysis/report/formats/sheets.h"
#include "analysis/report/sections.h"
#include "analysis/retest/retests.h"
#include "lib/core/host_list.h"

namespace shakedown {

std::vector<Attempt> attempts_of(const Report& report) {
  std::vector<Attempt> attempts = report.inputs->attempts;
  if (attempts.empty()) return attempts;
  for (const std::string& host : report.without) attempts.back().hosts.erase(host);
  note_outcomes(attempts.back(), report);
  return attempts;
}

Section attempts_section(const Report& report) {
  constexpr std::size_t most_reasons = 3;
  Section section{.title = tr("Attempts")};
  for (const Attempt& attempt : attempts_of(report)) {
    Strings passed;
    Messages details;
    for (const auto& [host, outcome] : attempt.hosts) {
      if (outcome.status == Verdict::pass) passed.push_back(host);
      for (std::size_t index = 0; index < std::min(outcome.reasons.size(), most_reasons); ++index)
        details.push_back(tr("{} {}: {}", name_of(outcome.status), host, outcome.reasons[index]));
      for (const Message& swap : outcome.swaps) details.push_back(tr("Swapped in {}: {}", host, swap));
    }
    if (details.size() > max_bullets) {
      details.resize(max_bullets);
      details.push_back(tr("And more; --format json has the rest."));
    }
    if (!passed.empty()) details.push_back(tr("{} {}", name_of(Verdict::pass), short_host_list(passed)));
    const std::string date = format_date(attempt.started_unix_time);
    section.bullets.push_back(
        {tr("Attempt {}", section.bullets.size() + 1) + (date.empty() ? "" : tr(", {}", date)), details});
  }
  return section;
}

Section trend_section(const Report& report) {
  constexpr std::size_t most_plots = 12;
  Section section{.title = tr("Drift")};
  section.table = table_of({tr("Host"), tr("Case"), tr("Oldest first")}, {});
  for (const Trend& trend : report.trends) {
    Strings figures;
    LineChart::Line line{trend.host};
    for (const double value : trend.values) {
      figures.push_back(format_figure(value));
      if (value > 0) line.points.emplace_back(figures.size(), value);
    }
    section.table.rows.push_back({trend.host, trend.subject, join(figures, " ") + " " + trend.unit});
    if (section.charts.size() < most_plots) {
      section.charts.emplace_back(LineChart{.title = tr("{}: {}", trend.host, trend.subject),
                                            .x_title = tr("run"),
                                            .y_title = trend.unit,
                                            .lines = {line},
                                            .from_zero = false});
    }
  }
  return section;
}

Message acceptance_of(const Report& report) {
  const auto accepted = std::ranges::count(report.hosts, Verdict::pass, &HostVerdict::status);
  Message count = tr_n(report.hosts.size() + report.without.size(), "{1} of {0} host accepted",
                       "{1} of {0} hosts accepted", accepted);
  if (accepted == 0) return count;
  const Message tested = report.depth.kind == Depth::Kind::quick ? tr("{} by a quick test", count) : count;
  return report.speed_judged ? tested : tr("{} (speed not judged)", tested);
}

Message dates_of(const Report& report) {
  std::set<std::string> dates;
  for (const Run& run : report.inputs->runs) dates.insert(format_date(run.started_unix_time).substr(0, 10));
  dates.erase("");
  if (dates.empty()) return "";
  return dates.size() == 1 ? tr("Measured on {}", *dates.begin())
                           : tr("Measured from {} to {}", *dates.begin(), *dates.rbegin());
}

std::string today() { return format_date(static_cast<double>(std::time(nullptr))).substr(0, 10); }

Section gpu_section(const Report& report) {
  Section section{.title = tr("The GPUs that were tested")};
  section.table = table_of({tr("Host"), tr("GPU")}, {}, {tr("Model"), tr("Serial number"), tr("UUID")});
  std::size_t count = 0;
  for (const auto& [name, host] : latest_inventory(report.inputs->runs)) {
    for (std::size_t index = 0; index < host->gpus.size(); ++index) {
      const Gpu& gpu = host->gpus[index];
      if (++count <= max_rows)
        section.table.rows.push_back({name, std::to_string(index), gpu.name, gpu.serial, gpu.uuid});
    }
  }
  if (count > max_rows)
    section.remarks = {tr("And {} more; --format inventory has them all.", count - max_rows)};
  return section;
}

}  // namespace shakedown
