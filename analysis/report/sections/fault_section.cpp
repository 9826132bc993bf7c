#include "analysis/report/sections.h"
#include "analysis/retest/conditions.h"
#include "lib/cluster/kubernetes.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// "gpu007", or "32 hosts: gpu[161-192]".
Message hosts_held_by(const Fault& fault) {
  Message list = short_host_list(fault.hosts);
  if (fault.hosts.size() > 2) list = tr("{} hosts: {}", fault.hosts.size(), list);
  return fault.verdict == Verdict::pass ? tr("{} (left out of the verdict)", list) : list;
}

bool is_summed_up_by_a_figure(const Fault& fault) {
  return !fault.evidence.empty() && fault.summary == describe_outcome(fault.evidence[0], "");
}

bool ran_in_pods(const Report& report) {
  return std::ranges::any_of(report.inputs->runs, [](const Run& run) {
    return run.cluster && !run.cluster->hosts.empty() && run.cluster->hosts[0].facts.contains(in_a_pod_fact);
  });
}

/// A node whose pod was deleted or could not be placed has shown no fault of its own.
Messages cordon_advice(const Report& report) {
  Strings nodes = report.exclude;
  for (const Run& run : report.inputs->runs) {
    for (const Absence& absence : run.absences) {
      const auto host = std::ranges::find(report.hosts, absence.host, &HostVerdict::name);
      if (absence.cause == Absence::Cause::pod && host != report.hosts.end() && host->status != Verdict::fail)
        std::erase(nodes, absence.host);
    }
  }
  if (nodes.empty()) return {};
  std::ranges::transform(nodes, nodes.begin(), shell_quoted);
  return {tr("To leave the hosts at fault out: kubectl cordon {}", join(nodes, " "))};
}

Messages exclusion_of(const Report& report) {
  if (report.exclude.empty()) return {};
  if (ran_in_pods(report)) return cordon_advice(report);
  return {tr("To leave the hosts at fault out: sbatch {}",
             shell_quoted("--exclude=" + host_list(report.exclude)))};
}

}  // namespace

Messages worst_figures_of(const Fault& fault) {
  constexpr std::size_t most_cases = 3;
  std::set<Test> seen;
  Messages figures;
  for (const Evidence& evidence : fault.evidence) {
    if (evidence.good() || figures.size() == most_cases || !seen.insert(evidence.measurement().test).second)
      continue;
    const Strings& hosts = evidence.group().hosts;
    if (fault.where.is_in_a_host() || hosts.empty() || hosts.size() == fault.where.hosts.size()) {
      figures.push_back(describe_outcome(evidence, fault.where.is_in_a_host() ? fault.where.hosts[0] : ""));
    } else {
      figures.push_back(tr("on {}, {}", short_host_list(hosts), describe_outcome(evidence, "")));
    }
  }
  return figures;
}

Message place_of(const Report& report, const Fault& fault) {
  const Location& where = fault.where;
  const Topology& topology = report.inputs->wiring.cabled;
  const Cable* cable =
      where.kind == Location::Kind::port ? topology.cable_of(where.hosts[0], where.id) : nullptr;
  return cable == nullptr ? where.text() : where.text() + tr(" ({})", topology.describe(cable->upper));
}

Strings clauses_missed_by(const Fault& fault) {
  Strings clauses;
  for (const Evidence& evidence : fault.evidence) {
    const GroupVerdict& verdict = evidence.verdict();
    if (verdict.missed && verdict.limit != nullptr && !verdict.limit->clause.empty())
      add_once(clauses, verdict.limit->clause);
  }
  std::ranges::sort(clauses, natural_less);
  return clauses;
}

Section fault_table(const Report& report) {
  Section section{.title = tr("Faults"), .remarks = exclusion_of(report)};
  TextTable& table = section.table = table_of({tr("No."), tr("Part")}, {},
                                              {tr("What is wrong"), tr("Clause"), tr("Hosts held"),
                                               tr("Who must act"), tr("Action"), tr("What to do")});
  for (const Fault& fault : report.faults) {
    table.columns[1].links.push_back(fault_anchor(table.rows.size()));
    table.rows.push_back({std::to_string(table.rows.size() + 1), place_of(report, fault), fault.brief,
                          join(clauses_missed_by(fault)), hosts_held_by(fault), name_of(fault.party),
                          word_for(fault.action), fault.next_step});
  }
  return section;
}

Bullet fault_row(const Report& report, const Fault& fault) {
  const Strings clauses = clauses_missed_by(fault);
  const bool names_its_clause =
      clauses.empty() || (fault.brief == fault.summary && is_summed_up_by_a_figure(fault));
  const Message holds = fault.hosts.empty() ? "" : tr("It holds back {}. ", hosts_held_by(fault));
  return {tr("{}: {}", place_of(report, fault), fault.brief) +
              (names_its_clause ? "" : tr(" ({})", tr("clause {}", join(clauses)))),
          {holds +
           tr("Action: {}, by the {}. {}", word_for(fault.action), name_of(fault.party), fault.next_step)}};
}

Section fault_list(const Report& report) {
  Section section{.title = tr("Faults"), .list = Section::List::numbered};
  for (const Fault& fault : report.faults) section.bullets.push_back(fault_row(report, fault));
  cap_bullets(section);
  std::ranges::copy(exclusion_of(report), std::back_inserter(section.remarks));
  return section;
}

Messages evidence_of(const Report& report, const Fault& fault) {
  Messages lines = worst_figures_of(fault);
  if (!is_summed_up_by_a_figure(fault)) lines.insert(lines.begin(), fault.summary);
  std::erase(lines, fault.brief);
  lines.push_back(
      tr("Confidence: {}. To close it: {}", word_for(fault.confidence), retest_for(report, report, fault)));
  return lines;
}

Section evidence_section(const Report& report, Detail detail) {
  Section section{.title = tr("Evidence and retests"), .list = Section::List::folded};
  const std::size_t count = std::min(report.faults.size(), detail == Detail::full ? max_rows : max_bullets);
  for (std::size_t place = 0; place < count; ++place) {
    const Fault& fault = report.faults[place];
    Bullet& bullet = section.bullets.emplace_back(
        Bullet{place_of(report, fault), evidence_of(report, fault), fault_anchor(place)});
    if (detail != Detail::full) continue;
    bullet.text = tr("{}: {}", bullet.text, fault.brief);
    for (const std::string& command : commands_for(report, fault))
      bullet.details.push_back(tr("To see it again: {}", command));
  }
  return section;
}

}  // namespace shakedown
