#include "analysis/report/sections.h"

namespace shakedown {
namespace {

constexpr std::size_t most_timelines = 8;

/// The ranks whose figure was at its worst.
LineChart timeline_chart(const Result& result) {
  const Test& test = result.measurement->test;
  const bool rate = !test.less_is_better();
  std::multimap<double, const Group*> worst_first;
  for (const Group& group : result.measurement->groups) {
    const std::vector<double> values = group.figures.numbers("timeline");
    if (values.size() > 1)
      worst_first.emplace(rate ? std::ranges::min(values) : -std::ranges::max(values), &group);
  }
  LineChart chart{worst_first.size() > most_timelines
                      ? tr("{} over time: the {} worst of {}", test, most_timelines, worst_first.size())
                      : tr("{} over time", test),
                  tr("Minutes"), rate ? tr("% of usual") : test->unit};
  chart.from_zero = rate;
  for (const auto& [worst, group] : worst_first) {
    if (chart.lines.size() == most_timelines) break;
    const std::vector<double> times = group->figures.numbers("elapsed_s");
    const std::vector<double> values = group->figures.numbers("timeline");
    LineChart::Line& line = chart.lines.emplace_back(LineChart::Line{
        group->hosts[0] + (group->gpus.empty() ? "" : fmt::format(" GPU {}", group->gpus[0]))});
    for (std::size_t index = 0; index < times.size(); ++index)
      line.points.emplace_back(times[index] / 60, values[index]);
    std::ranges::sort(line.points);
  }
  return chart;
}

/// How many there have been so far, over all hosts.
LineChart::Line event_line(const Result& result, double end_minute) {
  constexpr int steps = 120;
  std::vector<double> times;
  for (const Group& group : result.measurement->groups)
    std::ranges::copy(group.figures.numbers("events_s"), std::back_inserter(times));
  std::ranges::sort(times);
  LineChart::Line line{result.measurement->test.name()};
  for (int step = 0; step <= steps; ++step) {
    const double minute = end_minute * step / steps;
    const auto end = step == steps ? times.end() : std::ranges::upper_bound(times, 60 * minute);
    line.points.emplace_back(minute, end - times.begin());
  }
  return line;
}

}  // namespace

void add_timelines(std::vector<Chart>& charts, const Report& report) {
  for (const Run& run : report.inputs->runs) {
    if (run.tool != Tool::own_checks) continue;
    double end_minute = 0;
    for (const Result& result : report.results) {
      LineChart chart = result.run == &run ? timeline_chart(result) : LineChart{};
      for (const LineChart::Line& line : chart.lines)
        end_minute = std::max(end_minute, line.points.back().first);
      if (!chart.lines.empty()) charts.emplace_back(std::move(chart));
    }
    LineChart events{tr("Errors and dips so far"), tr("Minutes"), tr("Count")};
    for (const Result& result : report.results) {
      if (end_minute > 0 && result.run == &run && result.measurement->test->sense == BetterDirection::none &&
          result.status != Status::skip)
        events.lines.push_back(event_line(result, end_minute));
    }
    if (!events.lines.empty()) charts.emplace_back(std::move(events));
  }
}

}  // namespace shakedown
