#include "analysis/report/sections/rail_grid.h"

namespace shakedown {

namespace {

/// `hosts` numbers the grid's rows.
void add_to_grid(RailGrid& grid, std::map<std::string, std::size_t>& hosts, const Result& result) {
  const Measurement& measurement = *result.measurement;
  add_once(grid.rails, measurement.device);
  const auto column =
      static_cast<std::size_t>(std::ranges::find(grid.rails, measurement.device) - grid.rails.begin());
  if (!measurement.diagnostic) grid.threshold = std::fmax(grid.threshold, result.threshold);
  // These have no direction, so both hosts share the figure.
  const bool mutual = measurement.test.is(Role::reach) || measurement.variant == "bidirectional";
  for (std::size_t index = 0; index < measurement.groups.size(); ++index) {
    const Group& group = measurement.groups[index];
    const GroupVerdict& verdict = result.groups[index];
    for (const std::string& host : group.hosts) {
      const auto [entry, added] = hosts.emplace(host, grid.hosts.size());
      if (added) grid.hosts.push_back(host);
      grid.cells.resize(grid.hosts.size());
      if (!mutual && &host != group.hosts->data()) continue;
      std::vector<RailGrid::Cell>& row = grid.cells[entry->second];
      row.resize(std::max(row.size(), column + 1));
      RailGrid::Cell& cell = row[column];
      cell = {grid.test.less_is_better() ? std::fmax(cell.value, verdict.value)
                                         : std::fmin(cell.value, verdict.value),
              std::max(cell.status, verdict.status), true, cell.broken || group.health == Health::failed};
    }
  }
}

}  // namespace

std::vector<RailGrid> rail_grids(const Report& report) {
  std::vector<RailGrid> grids;
  std::map<CaseKey, std::pair<std::size_t, std::map<std::string, std::size_t>>> known;
  for (const Result& result : report.results) {
    if (!is_on_a_grid(result)) continue;
    const Measurement& measurement = *result.measurement;
    const std::string variant(trim(measurement.variant + " " + measurement.label));
    const auto [entry, added] = known.try_emplace({measurement.test, {}, variant});
    if (added) {
      entry->second.first = grids.size();
      grids.push_back({measurement.test, variant});
    }
    add_to_grid(grids[entry->second.first], entry->second.second, result);
  }
  std::erase_if(grids, [](const RailGrid& grid) { return grid.hosts.empty(); });
  for (RailGrid& grid : grids) {
    for (std::vector<RailGrid::Cell>& row : grid.cells) row.resize(grid.rails.size());
  }
  return grids;
}

}  // namespace shakedown
