#include "analysis/decide/assess.h"

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/comparison.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// A gap in a run is one for its hosts. What names no host may be about any.
void enter_gaps(const Report& report, HostLedger& ledger) {
  for (const Run& run : report.inputs->runs) {
    for (const std::string& host : run.lost_hosts) {
      ledger.charge(
          ledger.id_of(host),
          {Verdict::fail, Action::reboot,
           run.tool == Tool::accept ? tr("it does not answer") : tr("it stopped answering during the run")});
    }
  }
  std::map<const Run*, Strings> hosts_of;
  for (const Gap& gap : report.gaps) {
    const auto [entry, added] = hosts_of.try_emplace(gap.run);
    if (added && gap.run != nullptr && gap.run->tool != Tool::accept)
      entry->second = hosts_named_by(*gap.run);
    for (const HostId host : ledger.ids_of(entry->second)) {
      if (host == ledger.nameless() || !gap.run->retested.contains(ledger.name_of(host)))
        ledger.charge(host, {.reason = gap.text});
    }
  }
}

/// A gate runs where jobs are about to. If the profile or the PCI bus says that a host has GPUs, it must show
/// them.
void enter_missing_drivers(const Report& report, HostLedger& ledger) {
  for (const Run& run : report.inputs->runs) {
    if (!run.cluster) continue;
    for (const Host& host : run.cluster->hosts) {
      const bool expected =
          host.facts.contains(gpus_on_pci_fact) || (report.profile && report.profile->needs_gpus);
      if (!expected || !host.gpus.empty() || host.gpu_problem() == built_without_cuda()) continue;
      ledger.charge(ledger.id_of(host.name),
                    {Verdict::fail, Action::configure,
                     tr("it should have GPUs, and shows none: {}", Message::stored(host.gpu_problem()))});
    }
  }
}

/// With no limit to meet, a result passes unless something shows a fault in it.
void enter_findings(Report& report, HostLedger& ledger) {
  const auto flaws = std::ranges::count_if(report.findings, [](const Finding& finding) {
    return finding.blocks_pass && finding.is_of_the_cabling();
  });
  if (flaws > 0) {
    report.missing.push_back(tr("sound cabling: the topology shows {}",
                                tr_n(static_cast<std::size_t>(flaws), "{} fault", "{} faults")));
  }
  for (const Finding& finding : report.findings) {
    if (!finding.blocks_pass) continue;

    // What needs repair is then the switch or its cable, and not the hosts behind it.
    const bool of_a_switch = !finding.marks.empty() && finding.marks[0].host.empty();
    ledger.charge(*finding.blocks_pass,
                  {Verdict::incomplete, of_a_switch ? Action::retest : action_of(finding), finding.text()});
    const std::vector<HostId> hosts = ledger.ids_of(*finding.blocks_pass);
    const bool moot = std::ranges::all_of(
        hosts, [&](HostId host) { return ledger.has_failed(host) || ledger.is_left_out(host); });
    if (finding.kind != FindingKind::known_error && !finding.is_of_the_cabling() && !moot) {
      report.missing.push_back(tr("no limit judges what {} shows of {}", finding.label(), finding.subject));
    }
  }
}

void list_suspects(Report& report) {
  std::map<std::string, Action> actions;
  for (const HostVerdict& host : report.hosts) actions[host.name] = host.action;
  Strings hosts;
  for (Finding& finding : report.findings) {
    if (finding.kind != FindingKind::suspect_host) continue;
    hosts.push_back(finding.sides[0][0]);
    // One that lags the fleet and still meets its limits needs no repair.
    if (!finding.action && actions.contains(hosts.back()))
      finding.action = std::max(actions[hosts.back()], Action::retest);
  }
  report.exclude = host_list(hosts);
}

}  // namespace

Report assess(const Inputs& inputs, const JudgeOptions& options, const std::vector<Baseline>& baselines) {
  Report report = judge(inputs, options);
  diagnose(report, options);
  if (std::isfinite(report.fabric.unstated_ratio) && report.speed_judged) {
    // Only all results together show a thin spine, and it puts each miss across it in doubt.
    JudgeOptions informed = options;
    informed.unstated_ratio = report.fabric.unstated_ratio;
    report = judge(inputs, informed);
    diagnose(report, options);
  }
  for (const Baseline& baseline : baselines) {
    compare_with_baseline(report, judge_cases(baseline.inputs, report.profile, options), baseline.name);
    diagnose_changes(report, baseline.inputs, baseline.name);
    for (const Message& message : baseline.inputs.unreadable)
      report.add_finding({FindingKind::not_compared, tr("baseline"), tr("unreadable: {}", message)});
  }

  HostLedger ledger(inputs, options.without);
  report.without = options.without;
  if (!report.without.empty()) {
    report.cautions.push_back(
        tr("The results of {} are still counted and listed, and do not decide the verdict",
           host_list(report.without)));
  }
  enter_outcomes(report, ledger);
  enter_findings(report, ledger);
  enter_requirements(report, options, ledger);
  enter_gaps(report, ledger);
  if (options.gate) enter_missing_drivers(report, ledger);
  enter_flakiness(report, ledger);
  explain_uncleared(report);
  report.hosts = ledger.verdicts();
  report.verdict = ledger.worst();
  // What is left of these is about the hosts that were left out.
  if (!report.without.empty() && report.verdict != Verdict::fail) report.failures.clear();
  if (!report.without.empty() && report.verdict == Verdict::pass) report.missing.clear();

  sort_findings(report);
  list_suspects(report);
  explain_failures(report);
  return report;
}

}  // namespace shakedown
