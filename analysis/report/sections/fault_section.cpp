#include "analysis/report/sections.h"
#include "analysis/retest/conditions.h"
#include "lib/core/host_list.h"

namespace shakedown {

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

Section fault_section(const Report& report) {
  Section section{.title = tr("Faults"), .list = Section::List::numbered};
  for (const Fault& fault : report.faults) {
    Bullet& bullet = section.bullets.emplace_back(Bullet{tr("{}: {}", fault.where.text(), fault.summary)});
    if (section.bullets.size() > max_bullets) continue;
    const Message holds = fault.hosts.empty() ? "" : tr(" It holds back {}.", short_host_list(fault.hosts));
    bullet.details = {tr("Action: {}, by the {}. Confidence: {}.{}", word_for(fault.action),
                         name_of(fault.party), word_for(fault.confidence), holds)};
    if (!fault.next_step.empty()) bullet.details.push_back(tr("Next: {}", fault.next_step));
    bullet.details.push_back(tr("To close it: {}", retest_for(report, report, fault)));
  }
  cap_bullets(section);
  if (!report.exclude.empty()) {
    section.remarks.push_back(tr("To leave the hosts at fault out: sbatch {}",
                                 shell_quoted("--exclude=" + host_list(report.exclude))));
  }
  return section;
}

}  // namespace shakedown
