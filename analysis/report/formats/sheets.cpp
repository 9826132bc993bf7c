#include "analysis/report/formats/sheets.h"

#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Sheet sheet_of(const char* name, std::string_view heading) {
  const Strings titles = split(heading, ",");
  return {name, {Sheet::Row(titles.begin(), titles.end())}};
}

double count_or_none(int count) { return count > 0 ? count : unknown; }

}  // namespace

Sheet results_sheet(const Report& report) {
  Sheet sheet = sheet_of("Results", std::string(csv_report_start) +
                                        "bytes,noise,threshold,ceiling,share_of_ceiling,wire_gb_s,scale,"
                                        "efficiency,node_scale,node_efficiency,"
                                        "status,reason,backend,rehearsal,source,verdict" +
                                        (report.without.empty() ? "" : ",without"));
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
                          result.reason.english(),
                          result.run->backend,
                          fmt::format("{}", result.run->rehearsal),
                          result.run->source,
                          name_of(report.verdict)});
    if (!report.without.empty()) sheet.rows.back().emplace_back(join(report.without, " "));
  }
  return sheet;
}

Sheet hosts_sheet(const Report& report) {
  Sheet sheet = sheet_of("Hosts", "host,status,action,reasons");
  for (const HostVerdict& host : report.hosts) {
    sheet.rows.push_back(
        {host.name, name_of(host.status), name_of(host.action), join(host.reasons, tr("; ")).english()});
  }
  for (const std::string& host : report.without) sheet.rows.push_back({host, "left out"});
  return sheet;
}

Sheet faults_sheet(const Report& report) {
  Sheet sheet = sheet_of("Faults", "part,summary,action,party,confidence,hosts");
  for (const Fault& fault : report.faults) {
    sheet.rows.push_back({fault.where.text().english(), fault.summary.english(), name_of(fault.action),
                          name_of(fault.party).english(), name_of(fault.confidence), host_list(fault.hosts)});
  }
  return sheet;
}

Sheet findings_sheet(const Report& report) {
  Sheet sheet = sheet_of("Findings", "kind,subject,message,action");
  for (const Finding& finding : report.findings) {
    sheet.rows.push_back({name_of(finding.kind), finding.subject.english(), finding.message.english(),
                          name_of(action_of(finding))});
  }
  return sheet;
}

Sheet inventory_sheet(const Report& report) {
  Sheet sheet = sheet_of("Inventory", "host,part,name,model,identity,address,firmware,serial");
  for (const auto& [name, host] : latest_inventory(report.inputs->runs)) {
    for (const Component& part : components_of(*host)) {
      sheet.rows.push_back(
          {name, part.kind, part.name, part.model, part.identity, part.address, part.firmware, part.serial});
    }
  }
  return sheet;
}

}  // namespace shakedown
