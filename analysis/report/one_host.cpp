#include <cmath>

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Section host_summary(const Report& report, const std::string& name) {
  const auto verdict = std::ranges::find(report.hosts, name, &HostVerdict::name);
  const bool judged = verdict != report.hosts.end();
  Section section{.title = judged ? tr("Verdict: {}", tr("{}, {}: {}", name_of(verdict->status),
                                                         word_for(verdict->action), name))
                                  : tr("Verdict: {}", tr("{} was left out", name)),
                  .place = Section::Place::first_page};
  const std::string rack = rack_of(report, name);
  const std::string leaves = leaves_of(report, name);
  for (const Message& line :
       {tr("Scope: {}{}", report.scope, ""), depth_line(report), dates_of(report),
        rack.empty() ? "" : tr("Rack: {}", rack), leaves.empty() ? "" : tr("Leaves: {}", leaves)})
    if (!line.empty()) section.bullets.push_back({line});
  if (judged && !verdict->reasons.empty())
    section.bullets.push_back({tr("Why it is not accepted:"), verdict->reasons});
  return section;
}

Section host_faults(const Report& report, HostId host) {
  Section section{.title = tr("Faults")};
  const auto places = faults_by_host(report);
  for (const std::size_t place : places[host]) {
    Bullet& bullet = section.bullets.emplace_back(fault_row(report, report.faults[place]));
    std::ranges::copy(evidence_of(report, report.faults[place]), std::back_inserter(bullet.details));
  }
  cap_bullets(section);
  return section;
}

/// Those that hold it back in no way, such as a drift.
Section host_findings(const Report& report, const std::string& name) {
  std::set<std::size_t> in_faults;
  for (const Fault& fault : report.faults) in_faults.insert(fault.findings.begin(), fault.findings.end());
  Section section{.title = tr("Other findings")};
  for (std::size_t place = 0; place < report.findings.size(); ++place) {
    const Finding& finding = report.findings[place];
    if (!in_faults.contains(place) && (finding.where.has_host(name) || finding.subject == name))
      section.bullets.push_back({tr("{}: {}", finding.subject, finding.message)});
  }
  cap_bullets(section);
  return section;
}

/// From its inventory. Without one, the topology still shows its ports.
Section host_parts(const Report& report, const std::string& name) {
  const Topology& topology = report.inputs->wiring.cabled;
  const auto inventory = latest_inventory(report.inputs->runs);
  std::vector<Component> parts =
      inventory.contains(name) ? components_of(*inventory.at(name)) : std::vector<Component>{};
  if (parts.empty() && topology.hosts.contains(name)) {
    for (const std::size_t cable : topology.hosts.at(name).cables)
      parts.push_back({"port", topology.cables[cable].lower.adapter});
  }
  Section section{.title = tr("Parts")};
  section.table =
      table_of({tr("Part")}, {},
               {tr("Model"), tr("Firmware"), tr("Serial number or ID"), tr("Cabled to"), tr("Rate")});
  for (const Component& part : parts) {
    const Cable* cable = part.kind == "port" ? topology.cable_of(name, part.name) : nullptr;
    section.table.rows.push_back(
        {part.name.empty() ? part.kind : part.name, part.model, part.firmware,
         part.serial.empty() ? part.identity : part.serial,
         cable != nullptr ? topology.describe(cable->upper) : "",
         cable != nullptr && cable->rate.gbit_s() > 0 ? fmt::format("{:g}G", cable->rate.gbit_s()) : ""});
  }
  return section;
}

Section host_figures(const Report& report, HostId host) {
  Section section{.title = tr("Figures")};
  section.table =
      table_of({tr("Case"), tr("Part")}, {tr("Value"), tr("Limit"), tr("Fleet")}, {tr("Unit"), tr("Status")});
  section.table.is_an_index = true;
  std::size_t clean = 0;
  for (const CaseFigures& one : figures_by_host(report)) {
    const Test& test = one.key.test;
    for (const PartFigure& part : one.parts[host]) {
      const GroupVerdict& verdict = part.worst.verdict();
      if (test->sense == BetterDirection::none && part.worst.good() && verdict.value == 0) {
        ++clean;
        continue;
      }
      const auto shown = [&](double value) { return format_figure(quoted_value(value, test, one.limit)); };
      const bool broke_off = part.worst.group().health == Health::failed;
      section.table.rows.push_back(
          {one.name, Message::stored(*part.part), broke_off ? "" : shown(verdict.value), shown(verdict.mark),
           shown(one.median), quoted_unit(test, one.limit), name_of(verdict.status)});
    }
  }
  if (!section.table.rows.empty()) {
    section.remarks = {
        tr("Value is the worst result, leaving out runs with a faulty partner. Limit is after its "
           "tolerance, and Fleet is the median.")};
  }
  if (clean > 0) section.remarks.push_back(tr("{} counts of errors are zero, and are not listed.", clean));
  return section;
}

}  // namespace

Document compose_host(const Report& report, HostId host) {
  const std::string& name = report.host_index.name_of(host);
  Document document{host_summary(report, name), host_faults(report, host), host_findings(report, name),
                    host_parts(report, name), host_figures(report, host)};
  trim_sections(document);
  return document;
}

}  // namespace shakedown
