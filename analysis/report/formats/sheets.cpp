#include "analysis/report/formats/sheets.h"

#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Sheet sheet_of(const Message& name, const Messages& titles) {
  return {name, {Sheet::Row(titles.begin(), titles.end())}};
}

double count_or_none(int count) { return count > 0 ? count : unknown; }

Message title_of(const CaseFigures& figures) {
  const std::string& unit = quoted_unit(figures.key.test, figures.limit);
  return unit.empty() ? figures.name : figures.name + tr(" ({})", unit);
}

double cell_of(const CaseFigures& figures, const PartFigure* part) {
  return part == nullptr ? unknown
                         : quoted_value(part->worst.verdict().value, figures.key.test, figures.limit);
}

}  // namespace

Sheet summary_sheet(const Report& report) {
  const Section summary = summary_section(report);
  Sheet sheet = sheet_of(tr("Summary"), {summary.title});
  for (const Bullet& bullet : summary.bullets) sheet.rows.push_back({bullet.text});
  for (const Bullet& gap : gap_section(report).bullets) sheet.rows.push_back({tr("Missing: {}", gap.text)});
  return sheet;
}

Sheet results_sheet(const Report& report) {
  // It begins as `csv_report_start` says.
  Sheet sheet = sheet_of(tr("Results"), {tr("test"),
                                         tr("nodes"),
                                         tr("gpus_per_node"),
                                         tr("variant"),
                                         tr("device"),
                                         tr("hosts"),
                                         tr("value"),
                                         tr("unit"),
                                         tr("statistic"),
                                         tr("bytes"),
                                         tr("noise"),
                                         tr("threshold"),
                                         tr("ceiling"),
                                         tr("share_of_ceiling"),
                                         tr("wire_gb_s"),
                                         tr("scale"),
                                         tr("efficiency"),
                                         tr("node_scale"),
                                         tr("node_efficiency"),
                                         tr("status"),
                                         tr("reason"),
                                         tr("backend"),
                                         tr("rehearsal"),
                                         tr("source")});
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    const bool sized = result.point != nullptr && result.point->bytes > 0;
    sheet.rows.push_back({measurement.test.name(),
                          count_or_none(measurement.shape.nodes),
                          count_or_none(measurement.shape.gpus_per_node),
                          measurement.variant,
                          measurement.device,
                          join(result.group->hosts, " "),
                          result.value,
                          result.unit(),
                          result.statistic.text(),
                          sized ? static_cast<double>(result.point->bytes) : unknown,
                          result.noise(),
                          result.threshold,
                          result.ceiling.expected,
                          result.share_of_ceiling(),
                          result.wire_gb_s,
                          result.scale,
                          result.efficiency,
                          result.node_scale,
                          result.node_efficiency,
                          name_of(result.status),
                          result.reason,
                          result.run->backend,
                          fmt::format("{}", result.run->rehearsal),
                          result.run->source});
  }
  return sheet;
}

Sheet hosts_sheet(const Report& report, const FleetFigures& figures) {
  Sheet sheet =
      sheet_of(tr("Hosts"), {tr("host"), tr("status"), tr("action"), tr("reasons"), tr("rack"), tr("leaf")});
  std::vector<const CaseFigures*> cases;
  for (const CaseFigures& one : figures) {
    if (one.is_main && !one.key.test->unit.empty())
      sheet.rows[0].emplace_back(title_of(*cases.emplace_back(&one)));
  }
  for (const HostVerdict& host : report.hosts) {
    Sheet::Row& row = sheet.rows.emplace_back(
        Sheet::Row{host.name, name_of(host.status), word_for(host.action), join(host.reasons, tr("; ")),
                   rack_of(report, host.name), leaves_of(report, host.name)});
    for (const CaseFigures* one : cases)
      row.emplace_back(cell_of(*one, one->worst_of(report.host_index.id_of(host.name))));
  }
  for (const std::string& host : report.without) sheet.rows.push_back({host, tr("left out")});
  return sheet;
}

Sheet gpus_sheet(const Report& report, const FleetFigures& figures) {
  Sheet sheet = sheet_of(tr("GPUs"), {tr("host"), tr("GPU"), tr("status")});
  struct GpuRow {
    Status status = Status::evidence;
    std::map<std::size_t, double> cells;
  };
  std::map<std::pair<HostId, std::uint64_t>, GpuRow> gpus;
  for (const CaseFigures& one : figures) {
    const std::size_t column = sheet.rows[0].size();
    for (HostId host = 0; host < one.parts.size(); ++host) {
      for (const PartFigure& part : one.parts[host]) {
        const std::optional<std::uint64_t> number =
            part.part->starts_with("GPU ") ? to_unsigned(part.part->substr(4)) : std::nullopt;
        if (!number) continue;
        GpuRow& gpu = gpus[{host, *number}];
        gpu.status = worse_of(gpu.status, part.worst.verdict().status);
        gpu.cells[column] = cell_of(one, &part);
        if (sheet.rows[0].size() == column) sheet.rows[0].emplace_back(title_of(one));
      }
    }
  }
  for (const auto& [place, gpu] : gpus) {
    Sheet::Row row{report.host_index.name_of(place.first), static_cast<double>(place.second),
                   name_of(gpu.status)};
    row.resize(sheet.rows[0].size(), unknown);
    for (const auto& [column, value] : gpu.cells) row[column] = value;
    sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

Sheet faults_sheet(const Report& report) {
  Sheet sheet = sheet_of(tr("Faults"), {tr("part"), tr("summary"), tr("action"), tr("party"),
                                        tr("confidence"), tr("hosts"), tr("next_step")});
  for (const Fault& fault : report.faults) {
    sheet.rows.push_back({fault.where.text(), fault.summary, word_for(fault.action), name_of(fault.party),
                          word_for(fault.confidence), host_list(fault.hosts), fault.next_step});
  }
  return sheet;
}

Sheet findings_sheet(const Report& report) {
  Sheet sheet = sheet_of(tr("Findings"), {tr("kind"), tr("subject"), tr("message"), tr("action")});
  for (const Finding& finding : report.findings) {
    sheet.rows.push_back({Message::stored(name_of(finding.kind)), finding.subject, finding.message,
                          word_for(action_of(finding))});
  }
  return sheet;
}

Sheet inventory_sheet(const Report& report) {
  Sheet sheet = sheet_of(tr("Inventory"), {tr("host"), tr("part"), tr("name"), tr("model"), tr("identity"),
                                           tr("address"), tr("firmware"), tr("serial")});
  for (const auto& [name, host] : latest_inventory(report.inputs->runs)) {
    for (const Component& part : components_of(*host)) {
      sheet.rows.push_back(
          {name, part.kind, part.name, part.model, part.identity, part.address, part.firmware, part.serial});
    }
  }
  return sheet;
}

}  // namespace shakedown
