#include "analysis/diagnose/diagnose.h"

namespace shakedown {
namespace {

/// Without an inventory, a GPU cluster is taken to have RDMA.
bool rdma_expected(const Report& report, const Run& run, const JudgeOptions& options) {
  if (!run.cluster || options.rails || (report.profile && report.profile->hardware.rails.count > 0)) {
    return true;
  }
  return std::ranges::any_of(run.cluster->hosts, [](const Host& host) { return !host.ports.empty(); });
}

Message downgrade_of(const Transport& used) {
  if (used.uses_sockets()) return tr("NCCL used TCP sockets and not RDMA");
  if (!used.lacks_gpudirect()) return "";
  return used.gpudirect_links == 0
             ? tr("NCCL ran without GPUDirect RDMA, so data was staged through host memory")
             : tr("some of NCCL's network connections ran without GPUDirect RDMA");
}

void report_downgrades(Report& report, const JudgeOptions& options) {
  // One cause usually spoils every case, and is reported once.
  struct Affected {
    std::set<std::string> subjects;
    std::optional<Strings> withheld;

    void withhold(const Strings& hosts) {
      // One that names no host may be about any.
      if (withheld && withheld->empty()) return;
      if (!withheld || hosts.empty()) withheld = Strings{};
      withheld->insert(withheld->end(), hosts.begin(), hosts.end());
    }
  };
  std::map<Message, Affected> by_cause;
  for (const GroupRef& ref : report.group_refs()) {
    if (!ref.result->run->real_hardware() || ref.measurement().shape.nodes == 1 ||
        (ref.verdict().one_domain && ref.group().transport->network_links == 0))
      continue;
    if (!rdma_expected(report, *ref.result->run, options)) continue;
    const Group& group = ref.group();
    const Message what = downgrade_of(*group.transport);
    if (what.empty()) continue;
    by_cause[what].subjects.insert(ref.result->subject());
    if (ref.verdict().status == Status::evidence) by_cause[what].withhold(group.hosts);
  }
  for (const Run& run : report.inputs->runs) {
    const Message what = downgrade_of(run.transport);
    if (what.empty()) continue;
    by_cause[what].subjects.insert(run.source);
    // On one host, NCCL names a network that it never uses.
    if (run.transport.network_links > 0 || run.hosts.size() > 1) by_cause[what].withhold(run.hosts);
  }
  for (const auto& [what, affected] : by_cause) {
    report.add_finding({.kind = FindingKind::transport_downgrade,
                        .subject = join_some(Strings(affected.subjects.begin(), affected.subjects.end()), 3),
                        .message = what,
                        .blocks_pass = affected.withheld});
  }
}

/// A comparison of the two variants means nothing if NCCL did not do as one of them asked.
void confirm_pxn(Report& report, const Result& result) {
  const Measurement& measurement = *result.measurement;
  const std::optional<bool> allowed = result.group->transport->pxn();
  if (!allowed || measurement.shape.nodes < 2 || measurement.shape.gpus_per_node < 2 ||
      measurement.variant != (*allowed ? "pxn_off" : "pxn_on") || !result.run->real_hardware()) {
    return;
  }
  report.add_finding(
      {FindingKind::launch_warning, measurement.variant,
       *allowed ? tr("NCCL's log shows that PXN was on all the same")
                : tr("NCCL's log shows that PXN was off all the same. An old network plugin cannot use it")});
}

void report_port_errors(Report& report) {
  TrafficTotals totals;
  for (const Run& run : report.inputs->runs) add_traffic(totals, run);
  for (auto& [port, total] : totals) {
    if (total["errors"] + total["retransmits"] == 0) continue;
    const Message rise =
        tr("its error counters rose by {} and its retransmission counters by {} during the run",
           total["errors"], total["retransmits"]);
    report.add_finding({FindingKind::port_errors, port.first + " " + port.second, rise, {}, {{port.first}}});
  }
}

/// With a GPU for every rail, a symmetric collective should load the rails alike.
void report_imbalance(Report& report, const Result& result) {
  const Measurement& measurement = *result.measurement;
  if (!result.run->cluster || measurement.test.collective().lopsided || result.group->traffic->empty())
    return;
  for (const Host& host : result.run->cluster->hosts) {
    const auto traffic = result.group->traffic->find(host.name);
    if (traffic == result.group->traffic->end() || measurement.shape.gpus_per_node < std::ssize(host.gpus)) {
      continue;
    }
    std::vector<std::pair<std::uint64_t, std::string>> loads;
    for (const Port& rail : usable_rails(host.ports)) {
      const auto port = traffic->second.find(rail.name());
      if (port != traffic->second.end() && port->second.contains("sent_bytes")) {
        loads.emplace_back(port->second.at("sent_bytes"), rail.name());
      }
    }
    std::ranges::sort(loads);
    if (loads.size() < 2 || std::ssize(loads) > measurement.shape.gpus_per_node) continue;
    const auto& [least, idlest] = loads.front();
    const auto& [most, busiest] = loads.back();
    if (most < 64 * mib || 2 * least > most) continue;
    const Message sent = tr("in {} it sent {}, and {} sent {}", result.subject(), format_size(least), busiest,
                            format_size(most));
    report.add_finding({FindingKind::rail_imbalance, host.name + " " + idlest, sent, {}, {{host.name}}});
  }
}

}  // namespace

void diagnose_network(Report& report, const JudgeOptions& options) {
  for (const Run& run : report.inputs->runs) {
    for (const auto& [host, adapters] : run.short_of_adapters) {
      const Message evidence =
          tr("NCCL found {} adapters on it, and {} on another host. Check its ports with ibstat", adapters,
             run.measurements[0].groups[0].transport->adapters_found);
      Finding finding =
          suspicion(FindingKind::suspect_host, host, evidence, Confidence::high, {{host}}, true);
      finding.action = Action::repair;
      report.add_suspect(finding);
    }
  }
  report_downgrades(report, options);
  report_port_errors(report);
  for (const Result& result : report.results) {
    confirm_pxn(report, result);
    report_imbalance(report, result);
  }
}

}  // namespace shakedown
