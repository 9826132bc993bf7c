
#include "analysis/judge/sweeps.h"
#include "analysis/report/sections.h"

namespace shakedown {

namespace {

using Charts = std::vector<Chart>;
using Points = std::vector<std::pair<double, double>>;

constexpr std::size_t max_lines = 8;

void keep(Charts& charts, LineChart chart) {
  for (LineChart::Line& line : chart.lines) {
    std::erase_if(line.points, [](const auto& point) {
      return !std::isfinite(point.first) || !std::isfinite(point.second);
    });
    std::ranges::sort(line.points);
  }
  std::erase_if(chart.lines, [](const LineChart::Line& line) { return line.points.size() < 2; });
  if (!chart.lines.empty()) charts.emplace_back(std::move(chart));
}

Points by_size(const Group& group) {
  Points points;
  for (const Point& point : group.points) {
    if (!point.in_place && point.bytes > 0) points.emplace_back(point.bytes, point.value);
  }
  return points;
}

/// The largest shapes first.
std::vector<const Result*> results_of(const Report& report, const Test& test) {
  std::vector<const Result*> found;
  for (auto result = report.results.rbegin(); result != report.results.rend(); ++result) {
    if (result->measurement->test == test && is_main_variant(report, *result) && result->value > 0) {
      found.push_back(&*result);
    }
  }
  return found;
}

void plot_sizes(Charts& charts, const Report& report) {
  for (const Test& test : tabled_tests()) {
    LineChart chart{tr("{} against size", test), tr("Message size"), test->unit, LineChart::Scale::bytes};
    Strings names;
    for (const Result* result : results_of(report, test)) {
      const std::string name =
          result->subject().substr(std::min(test.name().size() + 1, result->subject().size()));
      if (has(names, name) || names.size() == max_lines || by_size(*result->group).size() < 2) continue;
      names.push_back(name);
      chart.lines.push_back({name, by_size(*result->group)});
    }
    keep(charts, chart);
  }
}

void plot_scaling(Charts& charts, const Report& report) {
  for (const Test test : {"allreduce", "alltoall", "parallel"}) {
    std::map<int, std::array<std::map<double, double>, 3>> by_nodes;
    for (const Result* result : results_of(report, test)) {
      const Shape shape = result->measurement->shape;
      if (shape.nodes == 0) continue;
      const std::array figures{result->value, result->threshold, result->ceiling.expected};
      for (std::size_t kind = 0; kind < figures.size(); ++kind) {
        by_nodes[shape.nodes].at(kind).emplace(shape.gpus_per_node, figures.at(kind));
      }
    }
    LineChart chart{tr("{} against GPUs per node", test), tr("GPUs per node"), test->unit,
                    LineChart::Scale::doubling};
    const auto line_of = [](const auto& figures) { return Points(figures.begin(), figures.end()); };
    Message nodes;
    for (const auto& [count, figures] : by_nodes) {
      nodes = tr_n(static_cast<std::size_t>(count), "{} node", "{} nodes");
      if (chart.lines.size() < max_lines - 2) chart.lines.push_back({nodes, line_of(figures[0])});
    }
    if (by_nodes.empty()) continue;
    const auto& figures = by_nodes.rbegin()->second;
    chart.lines.push_back({tr("limit at {}", nodes), line_of(figures[1]), true, 3});
    chart.lines.push_back({tr("ceiling at {}", nodes), line_of(figures[2]), true, 7});
    keep(charts, chart);
  }
}

void plot_pxn(Charts& charts, const Report& report) {
  for (const Test test : {"allreduce", "alltoall"}) {
    std::map<Shape, std::map<std::string, Points>> by_shape;
    for (const Result& result : report.results) {
      const Measurement& measurement = *result.measurement;
      if (measurement.test == test && measurement.variant.starts_with("pxn_") && !measurement.diagnostic) {
        by_shape[measurement.shape][measurement.variant] = by_size(*result.group);
      }
    }
    std::erase_if(by_shape, [](const auto& entry) { return entry.second.size() < 2; });
    if (by_shape.empty()) continue;
    auto& [shape, lines] = *by_shape.rbegin();
    const Message title = tr("{} {}, PXN on against off", test, shape.name());
    LineChart chart{title, tr("Message size"), test->unit, LineChart::Scale::bytes};
    for (const std::string name : {"pxn_on", "pxn_off"})
      chart.lines.push_back({name, lines[name], name == "pxn_off"});
    keep(charts, chart);
  }
}

Points over_time(const Group& group, const char* series) {
  Points points;
  const std::vector<double> times = group.figures.numbers("time_s");
  const std::vector<double> values = group.figures.numbers(series);
  for (std::size_t tick = 0; tick < std::min(times.size(), values.size()); ++tick)
    points.emplace_back(times[tick], values[tick]);
  return points;
}

/// Of the host with the slowest GPU.
void plot_stress(Charts& charts, const Report& report) {
  for (const Result& result : report.results) {
    if (!result.measurement->test.is(Role::sustained_rate) || result.group->hosts.empty()) continue;
    for (const auto& [series, title, unit] : {std::tuple{"temperature_c", tr("Temperature"), "°C"},
                                              {"power_w", tr("Power"), "W"},
                                              {"sm_clock_mhz", tr("Clock"), "MHz"},
                                              {"tflops", tr("Throughput"), "TFLOPS"}}) {
      LineChart chart{tr("{} under stress on {}", title, result.group->hosts[0]), tr("Seconds"),
                      std::string(unit)};
      chart.from_zero = series == std::string("power_w");
      for (const Group& group : result.measurement->groups) {
        if (*group.hosts == *result.group->hosts) {
          chart.lines.push_back({join(group.endpoints), over_time(group, series)});
        }
      }
      keep(charts, chart);
    }
    return;
  }
}

void plot_training(Charts& charts, const Report& report) {
  for (const bool levels : {true, false}) {
    LineChart chart = levels ? LineChart{tr("Total rate against processes"), tr("Processes"), tr("it/s")}
                             : LineChart{tr("Processed samples against batch size"), tr("Batch"),
                                         tr("samples/s"), LineChart::Scale::doubling};
    for (const GpuSweep& sweep : gpu_sweeps(report.results, levels ? Role::concurrency : Role::batch)) {
      if (chart.lines.size() == max_lines) break;
      LineChart::Line& line = chart.lines.emplace_back(LineChart::Line{sweep.name});
      for (const SweepStep& step : sweep.sound_steps()) {
        line.points.emplace_back(
            levels ? step.result->measurement->concurrency : step.group->figures.number("batch_size"),
            step.value);
      }
    }
    keep(charts, chart);
  }
}

}  // namespace

bool is_main_variant(const Report& report, const Result& result) {
  return !result.measurement->diagnostic &&
         result.measurement->gated_with(report.profile ? report.profile->variant : "pxn_on");
}

Section plot_section(const Report& report) {
  Section section{.title = tr("Plots")};
  for (const auto plot :
       {plot_sizes, plot_scaling, plot_pxn, add_heat_maps, plot_stress, add_timelines, plot_training}) {
    plot(section.charts, report);
  }
  return section;
}

}  // namespace shakedown
