#include "analysis/report/sections.h"

namespace shakedown {
namespace {

Message afterword(const Finding& finding) {
  Messages words;
  if (finding.is_suspect())
    words.push_back(tr("confidence {}", word_for(finding.confidence.value_or(Confidence::low))));
  if (action_of(finding) != Action::accept) words.push_back(tr("action {}", word_for(action_of(finding))));
  return words.empty() ? "" : tr(" ({})", join(words, tr("; ")));
}

}  // namespace

Section finding_section(const Report& report, Detail detail) {
  Section section{.title = tr("Findings")};
  // Findings that differ only in their subject, by the first of them.
  std::map<std::tuple<FindingKind, Message, Message>, const Finding*> firsts;
  std::map<const Finding*, Messages> alike;
  std::set<const Finding*> in_faults;
  for (const Fault& fault : report.faults) {
    for (std::size_t at = 1; at < fault.findings.size(); ++at)
      in_faults.insert(&report.findings[fault.findings[at]]);
  }
  for (const Finding& finding : report.findings) {
    // A fault says what its many GPUs have alike.
    if (detail != Detail::full && finding.kind == FindingKind::outlier && in_faults.contains(&finding))
      continue;
    const Finding* first =
        firsts.try_emplace({finding.kind, finding.message, afterword(finding)}, &finding).first->second;
    alike[detail == Detail::full ? &finding : first].push_back(finding.subject);
  }
  for (const auto& [finding, subjects] : alike) {
    section.bullets.push_back({tr("{}: {}: {}", Message::stored(name_of(finding->kind)),
                                  join_some(subjects, 12), finding->message) +
                               afterword(*finding)});
  }
  cap_bullets(section);
  return section;
}

Section finding_table(const Report& report) {
  Section section{.title = tr("Other findings")};
  section.table = table_of({tr("Kind"), tr("Where")}, {}, {tr("What was found"), tr("Action")});
  std::set<std::size_t> in_faults;
  for (const Fault& fault : report.faults) in_faults.insert(fault.findings.begin(), fault.findings.end());
  for (std::size_t place = 0; place < report.findings.size(); ++place) {
    const Finding& finding = report.findings[place];
    if (in_faults.contains(place) || finding.kind == FindingKind::environment_differs) continue;
    section.table.rows.push_back({traits_of(finding.kind).title, finding.subject, finding.message,
                                  action_of(finding) == Action::accept ? "" : word_for(action_of(finding))});
  }
  return section;
}

}  // namespace shakedown
