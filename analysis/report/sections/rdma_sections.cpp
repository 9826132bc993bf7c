#include "analysis/report/sections.h"
#include "analysis/report/sections/rail_grid.h"
#include "lib/core/statistics.h"

namespace shakedown {

namespace {

constexpr std::size_t hosts_listed_whole = 8;

std::string cell_text(const RailGrid& grid, const RailGrid::Cell& cell) {
  if (!cell.tested) return "-";
  if (grid.test.is(Role::reach) || cell.broken || std::isnan(cell.value)) return name_of(cell.status);
  return format_figure(cell.value) + (cell.status > Status::evidence ? " " + name_of(cell.status) : "");
}

std::vector<RailGrid::Cell> median_row(const RailGrid& grid) {
  std::vector<RailGrid::Cell> row;
  for (std::size_t rail = 0; rail < grid.rails.size(); ++rail) {
    std::vector<double> values;
    for (const auto& cells : grid.cells) {
      if (std::isfinite(cells[rail].value)) values.push_back(cells[rail].value);
    }
    row.push_back({median(values), Status::pass, !values.empty()});
  }
  return row;
}

void add_grid_row(TextTable& table, const Strings& rails, const RailGrid& grid, const Message& host,
                  const std::vector<RailGrid::Cell>& cells) {
  Messages row{grid.test.name(), grid.test->unit,
               grid.test.is(Role::reach) ? "" : format_figure(grid.threshold), host};
  double total = 0;
  for (const std::string& rail : rails) {
    const auto column = static_cast<std::size_t>(std::ranges::find(grid.rails, rail) - grid.rails.begin());
    const RailGrid::Cell cell = column < cells.size() ? cells[column] : RailGrid::Cell{};
    row.emplace_back(cell_text(grid, cell));
    if (std::isfinite(cell.value)) total += cell.value;
  }
  row.emplace_back(grid.variant.starts_with("all_rails") ? format_figure(total) : "");
  table.rows.push_back(std::move(row));
}

Section pattern_section(const std::vector<RailGrid>& grids, const std::string& variant) {
  static const std::map<std::string, Message> titles{
      {"", tr("RDMA, one rail at a time")},
      {"all_rails", tr("RDMA, all rails at once")},
      {"bidirectional", tr("RDMA, both directions added")},
      {"cross_rail", tr("RDMA, across rails")},
      {"loopback", tr("RDMA, loopback")},
      {loaded_variant, tr("RDMA, beside other pairs, where a pair was faster alone")}};
  const std::size_t label = variant.find(gpu_memory_label);
  const std::string pattern(trim(variant.substr(0, label)));
  Section section{.title = titles.contains(pattern) ? titles.at(pattern) : tr("RDMA")};
  if (label != std::string::npos) section.title += tr(", in GPU memory");
  Strings rails;
  for (const RailGrid& grid : grids) {
    for (const std::string& rail : grid.variant == variant ? grid.rails : Strings{}) add_once(rails, rail);
  }
  section.table.columns = {{tr("Test")}, {tr("Unit")}, {tr("Limit"), true}, {tr("From")}};
  section.table.keys = section.table.columns.size();
  for (const std::string& rail : rails) section.table.columns.push_back({rail, true});
  section.table.columns.push_back({tr("Total"), true});

  for (const RailGrid& grid : grids) {
    if (grid.variant != variant) continue;
    const bool many = grid.hosts.size() > hosts_listed_whole;
    if (many && !grid.test.is(Role::reach)) {
      add_grid_row(section.table, rails, grid, tr("(median)"), median_row(grid));
    }
    std::size_t listed = 0;
    for (std::size_t host = 0; host < grid.hosts.size(); ++host) {
      const bool passes = std::ranges::all_of(
          grid.cells[host], [](const RailGrid::Cell& cell) { return cell.status <= Status::evidence; });
      if (!many || (!passes && ++listed <= 2 * hosts_listed_whole)) {
        add_grid_row(section.table, rails, grid, grid.hosts[host], grid.cells[host]);
      }
    }
    if (many) {
      add_once(section.remarks, tr("Of the hosts, up to 16 that did not pass are listed for each test; "
                                   "--format json has them all."));
    }
  }
  return section;
}

void add_ports(TextTable& table, const Host& host, TrafficTotals& totals, bool only_with_errors) {
  const std::vector<Port> rails = usable_rails(host.ports);
  for (const Port& port : host.ports) {
    PortTraffic& total = totals[{host.name, port.name()}];
    Messages row{host.name, port.name(), describe_port(port, rails)};
    for (const std::string name : {"sent_bytes", "received_bytes", "errors", "retransmits", "xmit_wait",
                                   "ecn_marks", "cnps", "pfc_pauses"}) {
      row.emplace_back(!total.contains(name)      ? std::string("-")
                       : name.ends_with("_bytes") ? format_size(total[name])
                                                  : std::to_string(total[name]));
    }
    if (!only_with_errors || total["errors"] + total["retransmits"] > 0) table.rows.push_back(std::move(row));
  }
}

/// A port has one row, with the sums over all runs of rdma_matrix and its state in the latest attempt.
Section port_section(const Report& report) {
  Section section{.title = tr("Ports, and how far their counters rose")};
  section.table = table_of({tr("Host"), tr("Port"), tr("State")},
                           {tr("Sent"), tr("Received"), tr("Errors"), tr("Retransmits"), tr("Waits"),
                            tr("ECN"), tr("CNP"), tr("PFC")});
  TrafficTotals totals;
  std::map<std::string, std::pair<int, const Host*>, decltype(&natural_less)> hosts(natural_less);
  for (const Run& run : report.inputs->runs) {
    if (run.tool != Tool::rdma_matrix || !run.cluster) continue;
    add_traffic(totals, run);
    for (const Host& host : run.cluster->hosts)
      if (auto& latest = hosts[host.name]; run.attempt >= latest.first) latest = {run.attempt, &host};
  }
  const bool many = hosts.size() > hosts_listed_whole;
  for (const auto& [name, latest] : hosts) add_ports(section.table, *latest.second, totals, many);
  if (many) section.remarks = {tr("Only ports with errors or retransmissions are listed.")};
  return section;
}

}  // namespace

std::vector<Section> rdma_sections(const Report& report) {
  const std::vector<RailGrid> grids = rail_grids(report);
  Strings variants;
  for (const RailGrid& grid : grids) add_once(variants, grid.variant);
  std::ranges::sort(variants);
  std::vector<Section> sections;
  for (const std::string& variant : variants) sections.push_back(pattern_section(grids, variant));
  sections.push_back(port_section(report));
  return sections;
}

}  // namespace shakedown
