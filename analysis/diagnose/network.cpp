#include "analysis/diagnose/diagnose.h"

namespace shakedown {
namespace {

/// Without an inventory, a GPU cluster is taken to have RDMA.
bool rdma_expected(const Judgement& judgement, const Run& run, const JudgeOptions& options) {
  if (!run.cluster || options.rails || (judgement.profile && judgement.profile->hardware.rails.count > 0)) {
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

/// Whether a slow transport keeps the hosts from passing, where no missed limit does so already.
bool downgrade_blocks(const GroupRef& ref, const Conditions& conditions) {
  // NCCL itself forgoes GPUDirect for cards that are far from their adapters.
  const bool is_meant = conditions.slow_transport_chosen ||
                        (!ref.group().transport->uses_sockets() && ref.result->usual_links.over_pcie());
  return ref.verdict().status == Status::evidence || (ref.good() && !is_meant);
}

void report_downgrades(const Judgement& judgement, const JudgeOptions& options, Findings& found) {
  // One cause usually spoils every case, and is reported once. What names no host is kept apart.
  std::map<std::pair<Message, bool>, std::pair<Finding, std::set<std::string>>> by_cause;
  const auto finding_for = [&](const Message& what, const Strings& hosts,
                               const std::string& subject) -> Finding& {
    auto& [finding, subjects] = by_cause[{what, hosts.empty()}];
    subjects.insert(subject);
    return finding;
  };
  for (const GroupRef& ref : judgement.group_refs()) {
    const Transport& used = *ref.group().transport;
    const Result& result = *ref.result;
    if (!result.run->real_hardware() || ref.measurement().shape.nodes == 1 ||
        (ref.verdict().one_domain && used.network_links == 0))
      continue;
    const Message what = downgrade_of(used);
    if (what.empty() || !rdma_expected(judgement, *result.run, options)) continue;
    const Conditions conditions = conditions_of(*result.run, ref.measurement(), ref.group());
    if (conditions.far_gpus) continue;
    const bool blocks = downgrade_blocks(ref, conditions);
    Finding& finding = finding_for(what, ref.group().hosts, result.subject());
    if (blocks || !ref.good()) finding.add({ref}, blocks);
  }
  for (const Run& run : judgement.inputs->runs) {
    const Message what = downgrade_of(run.transport);
    if (what.empty()) continue;
    std::optional<Strings>& held = finding_for(what, run.hosts, run.source).blocks_pass;
    // On one host, NCCL names a network that it never uses.
    if (run.transport.network_links == 0 && run.hosts.size() <= 1) continue;
    if (!held) held.emplace();
    held->insert(held->end(), run.hosts.begin(), run.hosts.end());
  }
  for (auto& [cause, affected] : by_cause) {
    auto& [finding, subjects] = affected;
    finding.kind = FindingKind::transport_downgrade;
    finding.subject = join_some(Strings(subjects.begin(), subjects.end()), 3);
    finding.message = cause.first;
    finding.where = Location::named(Location::Kind::fleet, cause.first, {}, tr("NCCL's transport"));
    found.add(finding);
  }
}

/// A comparison of the two variants means nothing if NCCL did not do as one of them asked.
void confirm_pxn(const Result& result, Findings& found) {
  const Measurement& measurement = *result.measurement;
  const std::optional<bool> allowed = result.group->transport->pxn();
  if (!allowed || measurement.shape.nodes < 2 || measurement.shape.gpus_per_node < 2 ||
      measurement.variant != (*allowed ? "pxn_off" : "pxn_on") || !result.run->real_hardware()) {
    return;
  }
  found.add(
      {FindingKind::launch_warning, measurement.variant,
       *allowed ? tr("NCCL's log shows that PXN was on all the same")
                : tr("NCCL's log shows that PXN was off all the same. An old network plugin cannot use it")});
}

/// On rails, an alltoall with no relay sends most of its bytes from one rail to another.
void confirm_relays(const Result& result, Findings& found) {
  const Measurement& measurement = *result.measurement;
  const Transport& used = *result.group->transport;
  if (measurement.test != "alltoall" || measurement.variant != "pxn_on" ||
      measurement.shape.gpus_per_node < 2 || used.adapters.size() < 2 || used.pxn_links > 0 ||
      used.pxn() != true || !result.run->real_hardware() || result.usual_links.over_pcie())
    return;
  found.add({FindingKind::launch_warning, result.subject(),
             tr("PXN was allowed and relayed nothing, so the traffic crossed from rail to rail. Look at "
                "NCCL_P2P_PXN_LEVEL and at GPUDirect")});
}

void report_port_errors(const Judgement& judgement, Findings& found) {
  TrafficTotals totals;
  for (const Run& run : judgement.inputs->runs) add_traffic(totals, run);
  for (auto& [port, total] : totals) {
    if (total["errors"] + total["retransmits"] == 0) continue;
    const Message rise =
        tr("its error counters rose by {} and its retransmission counters by {} during the run",
           total["errors"], total["retransmits"]);
    found.add({FindingKind::port_errors,
               port.first + " " + port.second,
               rise,
               {},
               Location::of_port(port.first, port.second)});
  }
}

/// With a GPU for every rail, a symmetric collective should load the rails alike.
void report_imbalance(const Result& result, Findings& found) {
  const Measurement& measurement = *result.measurement;
  if (!result.run->cluster || measurement.test.collective().lopsided || result.group->traffic->empty())
    return;
  for (const Host& host : result.run->cluster->hosts) {
    const auto traffic = result.group->traffic->find(host.name);
    if (traffic == result.group->traffic->end() || measurement.shape.gpus_per_node < std::ssize(host.gpus)) {
      continue;
    }
    // NCCL routes the exchanges of GPUs that have no adapter beside them as it sees fit.
    const auto [nearest, farthest] = std::ranges::minmax_element(host.gpus, {}, &Gpu::rail_distance);
    if (!host.gpus.empty() && nearest->rail_distance < farthest->rail_distance &&
        measurement.test.collective().ring_passes == 0)
      continue;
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
    found.add({FindingKind::rail_imbalance,
               host.name + " " + idlest,
               sent,
               {},
               Location::of_port(host.name, idlest)});
  }
}

}  // namespace

void diagnose_network(const Judgement& judgement, const JudgeOptions& options, Findings& found) {
  for (const Run& run : judgement.inputs->runs) {
    for (const auto& [host, adapters] : run.short_of_adapters) {
      const Message evidence =
          tr("NCCL found {} adapters on it, and {} on another host. Check its ports with ibstat", adapters,
             run.measurements[0].groups[0].transport->adapters_found);
      Finding finding =
          suspicion(FindingKind::suspect_host, Location::of_host(host), evidence, Confidence::high, true);
      finding.action = Action::repair;
      for (const Result& result : judgement.results)
        if (result.run == &run) finding.evidence.push_back({{&result, 0}});
      found.add_suspect(finding);
    }
  }
  report_downgrades(judgement, options, found);
  report_port_errors(judgement, found);
  for (const Result& result : judgement.results) {
    confirm_pxn(result, found);
    confirm_relays(result, found);
    report_imbalance(result, found);
  }
}

}  // namespace shakedown
