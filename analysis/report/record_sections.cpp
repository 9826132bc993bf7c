// The report as a record: when it was measured, what went before, and where to sign.

#include <fmt/chrono.h>

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {

std::string format_date(double unix_time) {
  constexpr double year_9999 = 2.5e11;
  if (!(unix_time > 0 && unix_time < year_9999)) return "";
  return fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(static_cast<std::time_t>(unix_time)));
}

std::vector<Attempt> attempts_of(const Report& report) {
  std::vector<Attempt> attempts = report.inputs->attempts;
  if (attempts.empty()) return attempts;
  for (const std::string& host : report.without) attempts.back().hosts.erase(host);
  for (const HostVerdict& host : report.hosts) {
    if (const auto found = attempts.back().hosts.find(host.name); found != attempts.back().hosts.end())
      found->second = {host.status, host.action, host.reasons, found->second.swaps};
  }
  return attempts;
}

Section attempts_section(const Report& report) {
  constexpr std::size_t most_reasons = 3;
  Section section{.title = tr("Attempts")};
  for (const Attempt& attempt : attempts_of(report)) {
    Strings passed;
    Messages details;
    for (const auto& [host, standing] : attempt.hosts) {
      if (standing.status == ExitCode::pass) passed.push_back(host);
      for (std::size_t index = 0; index < std::min(standing.reasons.size(), most_reasons); ++index)
        details.push_back(tr("{} {}: {}", name_of(standing.status), host, standing.reasons[index]));
      for (const Message& swap : standing.swaps) details.push_back(tr("Swapped in {}: {}", host, swap));
    }
    if (details.size() > max_bullets) {
      details.resize(max_bullets);
      details.push_back(tr("And more; --format json has the rest."));
    }
    if (!passed.empty()) details.push_back(tr("{} {}", name_of(ExitCode::pass), short_host_list(passed)));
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

Section signature_section(const Report& report) {
  Section section{.title = tr("Signatures")};
  if (report.hosts.empty()) return section;
  Strings accepted;
  Strings others = report.without;
  for (const HostVerdict& host : report.hosts)
    (host.status == ExitCode::pass ? accepted : others).push_back(host.name);
  Message summary = tr("{} of {} hosts accepted", accepted.size(), accepted.size() + others.size());
  if (!accepted.empty()) summary = tr("{}: {}", summary, host_list(accepted));
  section.bullets.push_back({report.speed_judged ? summary : tr("{} (speed not judged)", summary)});
  if (!others.empty()) section.bullets.push_back({tr("Not accepted: {}", host_list(others))});
  section.bullets.push_back({tr("Scope: {}{}", report.scope, "")});
  std::set<std::string> dates;
  for (const Run& run : report.inputs->runs) dates.insert(format_date(run.started_unix_time).substr(0, 10));
  dates.erase("");
  section.bullets.push_back({dates.empty() ? tr("The inputs do not say when they were measured")
                             : dates.size() == 1
                                 ? tr("Measured on {}", *dates.begin())
                                 : tr("Measured from {} to {}", *dates.begin(), *dates.rbegin())});
  section.table = table_of({tr("For"), tr("Name"), tr("Date"), tr("Signature")}, {});
  const std::string line(24, '_');
  section.table.rows = {{tr("the customer"), line, line, line}, {tr("the vendor"), line, line, line}};
  return section;
}

}  // namespace shakedown
