#include "analysis/judge/comparison.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

/// The conclusion first, and then what else has changed.
Messages baseline_lines(const Report& report) {
  constexpr std::size_t most = 3;
  Messages lines;
  for (const auto& [baseline, gone] : report.baselines) {
    Messages changes;
    bool compared = false;
    for (const Change& change : report.changes) {
      if (change.baseline != baseline) continue;
      compared = true;
      if (change.outcome != Comparison::Outcome::same)
        changes.push_back(tr("{0} is {1}", name_with_variant(change.key), describe(change)));
    }
    if (changes.size() > most) {
      changes[most] = tr_n(changes.size() - most, "{} more change", "{} more changes");
      changes.resize(most + 1);
    }
    if (changes.empty()) {
      changes = {compared ? tr("no figure has changed by more than its noise")
                          : tr("no case is in both runs")};
    }
    Messages set_up;
    for (const Finding& finding : report.findings) {
      if (finding.is_against_a_baseline && finding.subject == baseline->title())
        set_up.push_back(finding.message);
    }
    if (!set_up.empty()) changes.push_back(join_some(set_up, 2 * most));
    lines.push_back(tr("Since the {}: {}", baseline->title(), join(changes, tr("; "))));
  }
  return lines;
}

Message opening_line(const Report& report) {
  Messages record{report.inputs->cluster_name, report.hosts.empty() ? "" : acceptance_of(report)};
  std::erase(record, "");
  const Message opening = join(record, tr(": "));
  const Message dates = dates_of(report);
  return dates.empty() ? opening : tr("{}. {}", opening, dates);
}

Message scope_line(const Report& report) {
  std::map<Status, std::size_t> tally;
  for (const Result& result : report.results) ++tally[result.status];
  Messages counts;
  for (const auto& [status, count] : tally) counts.emplace_back(fmt::format("{} {}", count, name_of(status)));
  return tr("Scope: {}{}", report.scope, counts.empty() ? "" : tr(" ({})", join(counts)));
}

}  // namespace

Message depth_line(const Report& report) {
  const Depth& depth = report.depth;
  Messages parts{depth.kind == Depth::Kind::quick  ? tr("a quick test")
                 : depth.kind == Depth::Kind::full ? tr("the full acceptance")
                 : depth.areas.empty()             ? tr("only a part of the acceptance")
                                                   : tr("{} only, and not the full acceptance", depth.areas)};
  if (!depth.shortcuts.empty()) parts.push_back(join(depth.shortcuts));
  if (!report.speed_judged) parts.push_back(tr("speed not judged"));
  parts.insert(parts.end(), depth.unread.begin(), depth.unread.end());
  return tr("Depth: {}", join(parts, tr("; ")));
}

Message smallest_loss_line(const Report& report) {
  // The best of each kind of test, and of equals the largest shape.
  std::map<std::pair<Scope, bool>, const SmallestLoss*> best;
  for (const SmallestLoss& loss : report.smallest_losses) {
    const SmallestLoss*& known = best[{loss.key.test->scope, loss.key.shape.nodes > 1}];
    if (known == nullptr || std::pair(loss.share, known->key.shape) < std::pair(known->share, loss.key.shape))
      known = &loss;
  }
  Messages losses;
  for (const auto& [kind, loss] : best)
    losses.push_back(tr("{:.0f}% in {}", 100 * loss->share, loss->key.subject()));
  if (losses.empty()) return tr("These results are too few to show that one host is slower than the others");
  return tr("Smallest loss in one host that this run would have shown: {}", join(losses));
}

Section smallest_loss_section(const Report& report) {
  Section section{.title = tr("What this run could have seen")};
  if (report.smallest_losses.empty()) return section;
  section.table = table_of({tr("Case")}, {tr("Smallest loss")});
  for (const SmallestLoss& loss : report.smallest_losses)
    section.table.rows.push_back({loss.key.subject(), fmt::format("{:.0f}%", 100 * loss.share)});
  section.remarks = {
      tr("A host that was this much slower than the others would have been reported nine times in ten.")};
  return section;
}

Section summary_section(const Report& report) {
  const bool passes = report.verdict == Verdict::pass;
  Messages lines = baseline_lines(report);
  // The headline of a PASS has its depth already.
  lines.insert(
      lines.end(),
      {opening_line(report), passes || report.results.empty() ? "" : depth_line(report), scope_line(report),
       report.hosts.empty() ? "" : tr("Hosts: {}", tally_hosts(report)),
       tr("Coverage: {}", describe_coverage(report.coverage)),
       report.profile ? tr("Profile: {}, {}", report.profile->name, report.profile_note)
                      : tr("No profile: {}", report.profile_note),
       passes && report.hosts.size() + report.smallest_losses.size() > 1 ? smallest_loss_line(report) : ""});
  lines.insert(lines.end(), report.cautions.begin(), report.cautions.end());
  for (const Message& failure : report.failures) lines.push_back(tr("Failed: {}", failure));
  if (!report.inputs->ignored.empty())
    lines.push_back(tr("Not results, and ignored: {}", join_some(report.inputs->ignored)));
  Section section{.title = tr("Verdict: {}", report.headline())};
  for (const Message& line : lines)
    if (!line.empty()) section.bullets.push_back({line});
  cap_bullets(section);
  return section;
}

}  // namespace shakedown
