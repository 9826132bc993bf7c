#include <cmath>

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Those that the contract names, then those that some host did not pass, and then those that say most of a
/// host.
std::vector<const CaseFigures*> main_cases(const FleetFigures& figures) {
  constexpr std::size_t most_columns = 7;
  const Strings telling{"allreduce", "alltoall", "ib_write_bw", "gemm_bf16", "hbm_read", "stress_tflops"};
  std::vector<std::pair<std::tuple<bool, bool, bool, int, bool>, const CaseFigures*>> ranked;
  for (const CaseFigures& one : figures) {
    if (!one.is_main || one.key.test->unit.empty()) continue;
    bool troubled = false;
    for (const std::vector<PartFigure>& parts : one.parts) {
      troubled =
          troubled || std::ranges::any_of(parts, [](const PartFigure& part) { return !part.worst.good(); });
    }
    const Shape& shape = one.key.shape;
    const bool is_telling =
        has(telling, one.key.test.name()) && shape.nodes <= 2 && one.name == one.key.subject();
    ranked.push_back({{one.limit != nullptr && !one.limit->clause.empty(), troubled, is_telling,
                       shape.nodes == 0 ? std::numeric_limits<int>::max() : shape.gpus_per_node,
                       one.key.test.is_a_speed()},
                      &one});
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
  std::vector<const CaseFigures*> cases;
  for (const auto& [merit, one] : std::span(ranked).first(std::min(ranked.size(), most_columns)))
    cases.push_back(one);
  std::ranges::sort(cases, {}, [](const CaseFigures* one) { return one->key; });
  return cases;
}

Message figure_cell(const CaseFigures& figures, HostId host) {
  const PartFigure* part = figures.worst_of(host);
  if (part == nullptr) return "";
  const GroupVerdict& verdict = part->worst.verdict();
  if (std::isnan(verdict.value) || part->worst.group().health == Health::failed)
    return name_of(verdict.status);
  return format_figure(quoted_value(verdict.value, figures.key.test, figures.limit)) +
         (part->worst.good() ? "" : " " + name_of(verdict.status));
}

/// For each host, its verdict; null for one that was left out.
std::vector<const HostVerdict*> verdicts_by_id(const Report& report) {
  std::vector<const HostVerdict*> verdicts(report.host_index.count());
  for (const HostVerdict& host : report.hosts) verdicts[report.host_index.id_of(host.name)] = &host;
  return verdicts;
}

}  // namespace

Section host_table(const Report& report, const FleetFigures& figures) {
  const std::vector<const CaseFigures*> cases = main_cases(figures);
  Messages titles;
  for (const CaseFigures* one : cases)
    titles.push_back(one->name + tr(" ({})", quoted_unit(one->key.test, one->limit)));
  Section section{.title = tr("Every host")};
  TextTable& table = section.table = table_of(
      {tr("Host"), tr("Status"), tr("Action"), tr("Fault"), tr("Rack"), tr("Leaf")}, titles, {tr("Gap")});
  table.keys = 1;
  table.is_an_index = true;
  const auto faults = faults_by_host(report);
  const std::vector<const HostVerdict*> verdicts = verdicts_by_id(report);
  for (HostId host = 0; host < verdicts.size(); ++host) {
    const std::string& name = report.host_index.name_of(host);
    const HostVerdict* verdict = verdicts[host];
    Strings numbers;
    for (const std::size_t place : faults[host]) numbers.push_back(std::to_string(place + 1));
    Messages& row = table.rows.emplace_back(
        Messages{name, verdict != nullptr ? name_of(verdict->status) : tr("left out"),
                 verdict != nullptr ? word_for(verdict->action) : "", join_some(numbers, 3),
                 rack_of(report, name), leaves_of(report, name)});
    for (const CaseFigures* one : cases) row.push_back(figure_cell(*one, host));
    row.push_back(verdict != nullptr && numbers.empty() && !verdict->reasons.empty() ? verdict->reasons[0]
                                                                                     : "");
    table.anchors.push_back(host_anchor(host));
    table.columns[3].links.push_back(
        numbers.empty() || faults[host][0] >= max_rows ? "" : fault_anchor(faults[host][0]));
  }
  if (!cases.empty() && !verdicts.empty()) {
    section.remarks = {
        tr("Each figure is the host's worst, leaving out runs with a faulty partner. analyze --show HOST "
           "has all of them.")};
  }
  return section;
}

Section fleet_section(const Report& report) {
  const bool by_rack = !report.inputs->racks.empty();
  const auto faults = faults_by_host(report);
  const std::vector<const HostVerdict*> verdicts = verdicts_by_id(report);
  std::map<std::string, std::vector<FleetMap::Host>, decltype(&natural_less)> places(natural_less);
  for (HostId host = 0; host < verdicts.size(); ++host) {
    const std::string& name = report.host_index.name_of(host);
    places[by_rack ? rack_of(report, name) : leaves_of(report, name)].push_back(
        {name, host_anchor(host),
         verdicts[host] != nullptr ? std::optional(verdicts[host]->status) : std::nullopt,
         faults[host].empty() ? 0 : faults[host][0] + 1});
  }
  const bool placed = places.size() > places.count("");
  Section section{.title = by_rack  ? tr("The fleet, by rack")
                           : placed ? tr("The fleet, by leaf")
                                    : tr("The fleet")};
  FleetMap map;
  for (auto& [name, hosts] : places)
    map.places.push_back({name.empty() && placed ? tr("not known") : name, std::move(hosts)});
  if (!places.empty()) section.charts = {std::move(map)};
  return section;
}

Section limit_plots(const Report& report, const FleetFigures& figures) {
  constexpr std::size_t most_plots = 150;
  LimitPlots plots;
  for (const CaseFigures& one : figures) {
    const Test& test = one.key.test;
    // Hosts of another model or with other rails have a limit of their own.
    std::map<std::string, LimitPlots::Row> by_mark;
    for (HostId host = 0; host < one.parts.size() && !test->unit.empty(); ++host) {
      const PartFigure* part = one.worst_of(host);
      if (part == nullptr || !std::isfinite(part->worst.verdict().value) ||
          !(part->worst.verdict().mark > 0) || part->worst.group().health == Health::failed)
        continue;
      const GroupVerdict& verdict = part->worst.verdict();
      LimitPlots::Row& row = by_mark[part->worst.quoted(verdict.mark)];
      if (row.dots.empty()) {
        const bool has_a_clause = verdict.limit != nullptr && !verdict.limit->clause.empty();
        row = {one.name + (has_a_clause ? tr(" ({})", tr("clause {}", verdict.limit->clause)) : ""),
               quoted_unit(test, verdict.limit), quoted_value(verdict.mark, test, verdict.limit),
               test.less_is_better()};
      }
      row.dots.push_back({quoted_value(verdict.value, test, verdict.limit), report.host_index.name_of(host),
                          host_anchor(host)});
    }
    for (auto& [mark, row] : by_mark) plots.rows.push_back(std::move(row));
  }
  Section section{.title = tr("Every host against each limit")};
  std::ranges::stable_partition(plots.rows,
                                [](const LimitPlots::Row& row) { return row.misses(row.worst()); });
  if (plots.rows.size() > most_plots) {
    section.remarks = {tr("And {} more; --format json has them all.", plots.rows.size() - most_plots)};
    plots.rows.resize(most_plots);
  }
  if (!plots.rows.empty()) section.charts = {std::move(plots)};
  return section;
}

}  // namespace shakedown
