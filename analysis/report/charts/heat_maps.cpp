

#include "analysis/report/sections.h"
#include "analysis/report/sections/rail_grid.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

/// Puts neighbouring hosts together until they fit.
class HostBins {
 public:
  HostBins(Strings hosts, std::size_t most) : each_((hosts.size() + most - 1) / most) {
    std::ranges::sort(hosts, natural_less);
    for (std::size_t index = 0; index < hosts.size(); ++index) {
      bins_[hosts[index]] = index / each_;
      if (index % each_ == 0) names_.push_back(hosts[index]);
    }
  }

  [[nodiscard]] std::size_t of(const std::string& host) const { return bins_.at(host); }
  [[nodiscard]] const Strings& names() const { return names_; }
  [[nodiscard]] Message remark() const {
    return each_ > 1 ? tr(". Each cell is the worst of {} hosts, from the one named", each_) : "";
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

void keep(std::vector<Chart>& charts, HeatMap map, const std::vector<double>& values, const HostBins& bins) {
  map.typical = median(values);
  map.caption = tr("Colours are against the median of {} {}, and black is a failure{}",
                   format_figure(map.typical), map.unit, bins.remark());
  if (map.cells.size() > 1) charts.emplace_back(std::move(map));
}

/// Of the case that was run on the most pairs.
void plot_pairs(std::vector<Chart>& charts, const Report& report) {
  std::map<CaseKey, std::vector<std::pair<const Group*, double>>> by_case;
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    const Test& test = measurement.test;
    if (!test.is(Scope::collective) && (!test.is(Role::rdma_write) || test.is_latency())) continue;
    if (!is_main_variant(report, *ref.result) || ref.group().hosts.size() != 2) continue;
    by_case[{measurement.test, measurement.shape}].emplace_back(&ref.group(), ref.verdict().value);
  }
  for (const bool rdma : {false, true}) {
    // Allreduce first, and then the most GPUs.
    const auto merit = [&](const auto& entry) {
      return std::tuple(entry.first.test.is(Scope::rdma) == rdma, entry.second.size(),
                        entry.first.test.collective().beats_a_ring, entry.first);
    };
    const auto best = std::ranges::max_element(by_case, {}, merit);
    if (best == by_case.end() || best->first.test.is(Scope::rdma) != rdma) continue;
    std::set<std::string> hosts;
    for (const auto& [group, value] : best->second) hosts.insert(group->hosts.begin(), group->hosts.end());
    const HostBins bins({hosts.begin(), hosts.end()}, 64);
    const CaseKey& key = best->first;
    const std::string name = key.test.name() + (key.shape.nodes > 0 ? " " + key.shape.name() : "");
    HeatMap map{tr("{}, host by host", name), "GB/s", false, unknown, bins.names(), bins.names()};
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

void plot_rails(std::vector<Chart>& charts, const Report& report) {
  const std::vector<RailGrid> grids = rail_grids(report);
  const bool between_hosts = std::ranges::any_of(
      grids, [](const RailGrid& grid) { return grid.variant.empty() || grid.variant == gpu_memory_label; });
  for (const RailGrid& grid : grids) {
    if (!has(between_hosts ? Strings{"", gpu_memory_label} : Strings{"loopback"}, grid.variant)) continue;
    if (grid.test.is(Role::reach) || grid.test.is(Role::rdma_send)) continue;
    const HostBins bins(grid.hosts, 128);
    const Message title = tr("{}, host by rail",
                             grid.test.name() + (grid.variant == gpu_memory_label ? " " + grid.variant : ""));
    HeatMap map{title, grid.test->unit, grid.test.less_is_better(), unknown, grid.rails, bins.names()};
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

}  // namespace

void add_heat_maps(std::vector<Chart>& charts, const Report& report) {
  plot_pairs(charts, report);
  plot_rails(charts, report);
}

}  // namespace shakedown
