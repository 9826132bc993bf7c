#include <set>

#include "analysis/judge/statistic.h"
#include "analysis/judge/sweeps.h"
#include "analysis/report/rail_grid.h"
#include "analysis/report/sections.h"
#include "lib/core/statistics.h"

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
    std::sort(line.points.begin(), line.points.end());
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

bool is_main_variant(const Report& report, const Result& result) {
  return !result.measurement->diagnostic &&
         result.measurement->gated_with(report.profile ? report.profile->variant : "pxn_on");
}

/// The largest shapes first.
std::vector<const Result*> results_of(const Report& report, const std::string& test) {
  std::vector<const Result*> found;
  for (auto result = report.results.rbegin(); result != report.results.rend(); ++result) {
    if (result->measurement->test == test && is_main_variant(report, *result) && result->value > 0) {
      found.push_back(&*result);
    }
  }
  return found;
}

void plot_sizes(Charts& charts, const Report& report) {
  for (const std::string& test : tabled_tests()) {
    LineChart chart{test + " against size", "Message size", unit_of_test(test), LineChart::Scale::bytes};
    Strings names;
    for (const Result* result : results_of(report, test)) {
      const std::string name = result->subject().substr(std::min(test.size() + 1, result->subject().size()));
      if (has(names, name) || names.size() == max_lines || by_size(*result->group).size() < 2) continue;
      names.push_back(name);
      chart.lines.push_back({name, by_size(*result->group)});
    }
    keep(charts, chart);
  }
}

void plot_scaling(Charts& charts, const Report& report) {
  for (const std::string test : {"allreduce", "alltoall", "parallel"}) {
    std::map<int, std::array<std::map<double, double>, 3>> by_nodes;
    for (const Result* result : results_of(report, test)) {
      const Shape shape = result->measurement->shape;
      if (shape.nodes == 0) continue;
      const std::array figures{result->value, result->threshold, result->ceiling.expected};
      for (std::size_t kind = 0; kind < figures.size(); ++kind) {
        by_nodes[shape.nodes].at(kind).emplace(shape.gpus_per_node, figures.at(kind));
      }
    }
    LineChart chart{test + " against GPUs per node", "GPUs per node", unit_of_test(test),
                    LineChart::Scale::doubling};
    const auto line_of = [](const std::map<double, double>& figures) {
      return Points(figures.begin(), figures.end());
    };
    for (const auto& [nodes, figures] : by_nodes) {
      if (chart.lines.size() < max_lines - 2) {
        chart.lines.push_back({counted(static_cast<std::size_t>(nodes), "node"), line_of(figures[0])});
      }
    }
    if (by_nodes.empty()) continue;
    const auto& [nodes, figures] = *by_nodes.rbegin();
    chart.lines.push_back(
        {"limit at " + counted(static_cast<std::size_t>(nodes), "node"), line_of(figures[1]), true, 3});
    chart.lines.push_back(
        {"ceiling at " + counted(static_cast<std::size_t>(nodes), "node"), line_of(figures[2]), true, 7});
    keep(charts, chart);
  }
}

void plot_pxn(Charts& charts, const Report& report) {
  for (const std::string test : {"allreduce", "alltoall"}) {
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
    keep(charts, {fmt::format("{} {}, PXN on against off", test, shape.name()),
                  "Message size",
                  "GB/s",
                  LineChart::Scale::bytes,
                  {{"pxn_on", lines["pxn_on"]}, {"pxn_off", lines["pxn_off"], true}}});
  }
}

/// Puts neighbouring hosts together until they fit.
class HostBins {
 public:
  HostBins(Strings hosts, std::size_t most) : each_((hosts.size() + most - 1) / most) {
    std::sort(hosts.begin(), hosts.end(), natural_less);
    for (std::size_t index = 0; index < hosts.size(); ++index) {
      bins_[hosts[index]] = index / each_;
      if (index % each_ == 0) names_.push_back(hosts[index]);
    }
  }

  [[nodiscard]] std::size_t of(const std::string& host) const { return bins_.at(host); }
  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] std::string remark() const {
    return each_ > 1 ? fmt::format(". Each cell is the worst of {} hosts, from the one named", each_) : "";
  }

 private:
  std::size_t each_;
  std::map<std::string, std::size_t> bins_;
  Strings names_;
};

void add_cell(HeatMap& map, std::vector<double>& values, std::size_t row, std::size_t column, double value,
              bool broken) {
  if (!broken && !std::isfinite(value)) return;
  if (!broken) values.push_back(value);
  HeatMap::Cell& cell = map.cells[{row, column}];
  cell = {map.less_is_better ? std::fmax(cell.value, value) : std::fmin(cell.value, value),
          cell.broken || broken};
}

void keep(Charts& charts, HeatMap map, const std::vector<double>& values, const HostBins& bins) {
  map.typical = median(values);
  map.caption = fmt::format("Colours are against the median of {} {}, and black is a failure{}",
                            format_figure(map.typical), map.unit, bins.remark());
  if (map.cells.size() > 1) charts.emplace_back(std::move(map));
}

/// Of the case that was run on the most pairs.
void plot_pairs(Charts& charts, const Report& report) {
  std::map<std::string, std::vector<std::pair<const Group*, double>>> by_case;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (!is_main_variant(report, result) ||
        (measurement.test != "ib_write_bw" && !is_collective(measurement.test))) {
      continue;
    }
    for (std::size_t index = 0; index < measurement.groups.size(); ++index) {
      if (measurement.groups[index].hosts.size() != 2) continue;
      by_case[is_collective(measurement.test) ? result.subject() : measurement.test].emplace_back(
          &measurement.groups[index], result.groups[index].value);
    }
  }
  for (const bool rdma : {false, true}) {
    // Allreduce first, and then the most GPUs.
    const auto merit = [&](const auto& entry) {
      return std::tuple(is_rdma_test(entry.first) == rdma, entry.second.size(),
                        entry.first.starts_with("allreduce"), entry.first);
    };
    const auto best = std::max_element(by_case.begin(), by_case.end(),
                                       [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
    if (best == by_case.end() || is_rdma_test(best->first) != rdma) continue;
    std::set<std::string> hosts;
    for (const auto& [group, value] : best->second) hosts.insert(group->hosts.begin(), group->hosts.end());
    const HostBins bins({hosts.begin(), hosts.end()}, 64);
    HeatMap map{best->first + ", host by host", "GB/s", false, unknown, bins.names(), bins.names()};
    std::vector<double> values;
    for (const auto& [group, value] : best->second) {
      const std::size_t from = bins.of(group->hosts[0]);
      const std::size_t to = bins.of(group->hosts[1]);
      add_cell(map, values, from, to, value, group->health == Health::failed);
      if (!rdma) add_cell(map, values, to, from, value, group->health == Health::failed);
    }
    keep(charts, std::move(map), values, bins);
  }
}

void plot_rails(Charts& charts, const Report& report) {
  const std::vector<RailGrid> grids = rail_grids(report);
  const bool between_hosts =
      std::any_of(grids.begin(), grids.end(), [](const RailGrid& grid) { return grid.variant.empty(); });
  for (const RailGrid& grid : grids) {
    if (grid.variant != (between_hosts ? "" : "loopback") || grid.test == "ib_reach" ||
        contains(grid.test, "send")) {
      continue;
    }
    const HostBins bins(grid.hosts, 128);
    HeatMap map{grid.test + ", host by rail",
                unit_of_test(grid.test),
                less_is_better(grid.test),
                unknown,
                grid.rails,
                bins.names()};
    std::vector<double> values;
    for (std::size_t host = 0; host < grid.hosts.size(); ++host) {
      for (std::size_t rail = 0; rail < grid.rails.size(); ++rail) {
        const RailGrid::Cell& cell = grid.cells[host][rail];
        add_cell(map, values, rail, bins.of(grid.hosts[host]), cell.value, cell.broken);
      }
    }
    keep(charts, std::move(map), values, bins);
  }
}

Points over_time(const Group& group, const char* series) {
  Points points;
  if (!group.figures.contains(series) || !group.figures.contains("time_s")) return points;
  const Json& times = group.figures.at("time_s");
  const Json& values = group.figures.at(series);
  for (std::size_t tick = 0; tick < std::min(times.size(), values.size()); ++tick) {
    if (times[tick].is_number() && values[tick].is_number()) points.emplace_back(times[tick], values[tick]);
  }
  return points;
}

/// Of the host with the slowest GPU.
void plot_stress(Charts& charts, const Report& report) {
  for (const Result& result : report.results) {
    if (result.measurement->test != "stress_tflops" || result.group->hosts.empty()) continue;
    for (const auto& [series, title, unit] : {std::tuple{"temperature_c", "Temperature", "°C"},
                                              {"power_w", "Power", "W"},
                                              {"sm_clock_mhz", "Clock", "MHz"},
                                              {"tflops", "Throughput", "TFLOPS"}}) {
      LineChart chart{fmt::format("{} under stress on {}", title, result.group->hosts[0]), "Seconds", unit};
      chart.from_zero = series == std::string("power_w");
      for (const Group& group : result.measurement->groups) {
        if (group.hosts == result.group->hosts) {
          chart.lines.push_back({join(group.endpoints), over_time(group, series)});
        }
      }
      keep(charts, chart);
    }
    return;
  }
}

void plot_training(Charts& charts, const Report& report) {
  for (LineChart chart : {LineChart{"concurrency", "Processes", "it/s"},
                          LineChart{"batch", "Batch", "samples/s", LineChart::Scale::doubling}}) {
    const bool levels = chart.title == "concurrency";
    for (const GpuSweep& sweep : gpu_sweeps(report.results, chart.title)) {
      if (chart.lines.size() == max_lines) break;
      LineChart::Line& line = chart.lines.emplace_back(LineChart::Line{sweep.name});
      for (const SweepStep& step : sweep.sound_steps()) {
        line.points.emplace_back(
            levels ? step.result->measurement->concurrency : figure_of(step.group->figures, "batch_size"),
            step.value);
      }
    }
    chart.title = levels ? "Total rate against processes" : "Processed samples against batch size";
    keep(charts, chart);
  }
}

}  // namespace

Section plot_section(const Report& report) {
  Section section{.title = "Plots"};
  for (const auto plot :
       {plot_sizes, plot_scaling, plot_pxn, plot_pairs, plot_rails, plot_stress, plot_training}) {
    plot(section.charts, report);
  }
  return section;
}

}  // namespace shakedown
