#include "analysis/diagnose/blame/switches.h"

#include <algorithm>
#include <cmath>

#include "analysis/diagnose/blame/paths.h"
#include "analysis/diagnose/blame/spine.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

template <typename Test>
Strings hosts_where(const PairSet& set, Test test) {
  Strings hosts;
  for (int host = 0; host < std::ssize(set.hosts); ++host)
    if (test(set.layout.leaf_of(host))) hosts.push_back(set.host(host));
  return hosts;
}

/// "reached 200 GB/s where 400 is typical, a loss of 50% ± 1%".
Message outcome_through(const FabricBlame& part, const Blame& blame) {
  if (part.value == 0) return tr("crashed or hung");
  return tr("reached {} GB/s where {} is typical, {}", format_figure(part.value),
            format_figure(blame.peers.typical), describe_loss(part.loss));
}

}  // namespace

Message describe_loss(const Loss& loss) {
  if (std::isnan(loss.error)) return tr("a loss of {:.0f}%", 100 * loss.share);
  return tr("a loss of {:.0f}% ± {:.0f}%", 100 * loss.share, std::max(1.0, 100 * loss.error));
}

void SwitchSuspects::add(const PairSet& set, const Blame& blame) {
  for (const FabricBlame& part : blame.fabric) {
    if (part.kind == PartKind::spine) {
      add_spine(set, blame, part);
    } else if (part.kind == PartKind::pod) {
      add_pod(set, blame, part);
    } else if (part.kind == PartKind::cable) {
      add_cable(set, blame, part);
    } else {
      add_leaf(set, blame, part, part.index);
    }
  }
  if (set.rail.empty()) add_groups(set, blame);
  measure_spine(report_.fabric, set, blame);
}

void SwitchSuspects::suspect(const PairSet& set, Finding finding, const Strings& behind,
                             bool on_the_way_out) {
  if (set.unjudged) finding.blocks_pass = behind;
  finding.sides = {behind};
  report_.add_suspect(finding);
  const Message name = finding.kind == FindingKind::suspect_link ? tr("the path {}", finding.subject)
                       : on_the_way_out                          ? tr("the uplinks of {}", finding.subject)
                                                                 : finding.subject;
  report_.fabric.add(
      {name, {behind.begin(), behind.end()}, on_the_way_out, set.rail, 1 - finding.loss.share});
}

void SwitchSuspects::add_leaf(const PairSet& set, const Blame& blame, const FabricBlame& part, int leaf) {
  const int rack = topology_.at(leaf).rack;
  std::vector<int> leaves{leaf};
  if (!set.rail.empty()) {
    narrowed_[rack].insert(leaf);
  } else if (rack != nowhere) {
    const std::set<int>& known = narrowed_[rack];
    leaves = known.empty() ? topology_.rack(rack).leaves : std::vector(known.begin(), known.end());
  }
  const Strings behind = hosts_where(set, [&](int own) { return own == leaf; });
  const bool uplinks = part.kind != PartKind::leaf;
  const Message what =
      uplinks ? tr("in {} the pairs that use its uplink {}, and those under it were fine. Check the uplinks' "
                   "cables and rates",
                   set.subject, outcome_through(part, blame))
              : tr("in {} the pairs of its hosts {}, with each other and with the rest. Check the switch",
                   set.subject, outcome_through(part, blame));
  Finding finding{.kind = FindingKind::suspect_switch,
                  .subject = join(topology_.names_of(leaves)),
                  .message = what,
                  .confidence = part.confidence,
                  .loss = part.loss};
  for (const int one : leaves) finding.marks.push_back({topology_.at(one).name, uplinks});
  if (set.rail.empty() && leaves.size() > 1 && narrowed_[rack].empty()) {
    finding.message += tr(". A collective uses all of these leaves, so run rdma_matrix to tell which");
    finding.action = Action::retest;
  } else if (set.rail.empty() && leaves.size() > 1) {
    return report_.fabric.add(
        {finding.subject, {behind.begin(), behind.end()}, uplinks, "", 1 - part.loss.share});
  }
  if (uplinks && routing_of(report_) == Routing::adaptive)
    finding.message += tr(". Routing is adaptive, so no one cable can be named");
  suspect(set, finding, behind, uplinks);
}

void SwitchSuspects::add_pod(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  const Strings middles = topology_.names_of(topology_.pods.begin()[part.index]);
  Finding finding{
      .kind = FindingKind::suspect_switch,
      .subject = join_some(middles, 8),
      .message = tr(
          "in {} the pairs that leave this pod {}. Check its uplinks, and whether they are so few by design",
          set.subject, outcome_through(part, blame)),
      .confidence = part.confidence,
      .loss = part.loss};
  for (const std::string& name : middles) finding.marks.push_back({name, true});
  suspect(set, finding, hosts_where(set, [&](int leaf) { return set.layout.pod_of(leaf) == part.index; }),
          true);
}

void SwitchSuspects::add_cable(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  const Cable& cable = topology_.cables.begin()[part.index];
  const std::string& lower = topology_.at(cable.lower.at_switch).name;
  Finding finding{
      .kind = FindingKind::suspect_cable,
      .subject = topology_.describe(cable),
      .message = tr("in {} the pairs whose routes take it {}", set.subject, outcome_through(part, blame)),
      .confidence = part.confidence,
      .loss = part.loss,
      .task = CablingTask{lower, cable.lower.port, topology_.describe(cable.upper),
                          tr("Read its error counters. Clean and reseat both ends, or replace it")},
      .marks = {{lower, true}}};
  Messages rivals;
  for (const int rival : part.rivals) rivals.push_back(topology_.describe(topology_.cables.begin()[rival]));
  if (!rivals.empty()) {
    finding.message +=
        tr(". They also share {}, which these results cannot tell from it", join_some(rivals, 3));
  }

  std::vector<const Group*> groups;
  std::set<std::string> hosts;
  for (const std::size_t result : part.results)
    hosts.insert(groups.emplace_back(set.groups[result])->hosts.begin(), set.groups[result]->hosts.end());
  if (set.unjudged) finding.blocks_pass = Strings(hosts.begin(), hosts.end());
  report_.add_suspect(finding);
  report_.fabric.add({tr("the cable {}", finding.subject), {}, false, set.rail, 1 - part.loss.share}, groups);
}

void SwitchSuspects::add_spine(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  std::vector<std::vector<int>> leaves = set.layout.hosts_by_leaf();
  std::erase_if(leaves,
                [&](const std::vector<int>& hosts) { return set.layout.leaf_of(hosts[0]) == nowhere; });
  const SpineVerdict verdict = judge_spine(report_, 1 / (1 - part.loss.share), leaves);
  // Between two leaves, what is beyond any design lies in the uplinks of one of them.
  if (verdict.too_thin && leaves.size() == 2) {
    FabricBlame either = part;
    either.confidence = std::min(part.confidence, Confidence::medium);
    for (const std::vector<int>& hosts : leaves) add_leaf(set, blame, either, set.layout.leaf_of(hosts[0]));
    return;
  }
  report_thin_spine(report_, set, verdict,
                    tr("in {} the pairs across the spine {}", set.subject, outcome_through(part, blame)),
                    leaves);
}

void SwitchSuspects::add_groups(const PairSet& set, const Blame& blame) {
  const auto figures = [&](double value) {
    return value == 0
               ? tr("crashed or hung")
               : tr("{} GB/s where {} is typical", format_figure(value), format_figure(blame.peers.typical));
  };
  for (const GroupBlame& group : blame.groups) {
    Strings hosts = set.names_of(group.hosts);
    const Strings unsure = set.names_of(group.unsure);
    Message message = hosts.empty()
                          ? tr("in {} these hosts are all slow alike: {}. Look at the switch that they share",
                               set.subject, figures(group.value))
                          : tr("in {} these hosts are fast with each other and slow with the rest: {}. Look "
                               "at the uplinks that they share",
                               set.subject, figures(group.value));
    if (!hosts.empty() && !unsure.empty())
      message += tr(". {} met none of the others, and may be slow by itself", short_host_list(unsure));
    const bool on_the_way_out = !hosts.empty();
    hosts.insert(hosts.end(), unsure.begin(), unsure.end());
    suspect(set,
            {.kind = FindingKind::suspect_link,
             .subject = tr("between {} and the rest", short_host_list(hosts)),
             .message = message + tr(". A topology among the inputs would name the switch"),
             .confidence = Confidence::medium,
             .loss = {1 - group.value / blame.peers.typical}},
            hosts, on_the_way_out);
  }
  if (blame.islands.empty()) return;

  Strings lists;
  std::vector<Strings> sides;
  for (const std::vector<int>& island : blame.islands)
    lists.push_back(host_list(sides.emplace_back(set.names_of(island))));
  std::ranges::sort(lists, natural_less);
  const Message what = tr("in {} these groups of hosts are fast within and slow between: {}", set.subject,
                          figures(blame.value_between_islands));
  const SpineVerdict verdict = judge_spine(report_, blame.peers.typical / blame.value_between_islands, {});
  if (!verdict.too_thin && (verdict.stated || sides.size() > 2))
    return report_thin_spine(report_, set, verdict, tr("{} ({})", what, join_some(lists, 4)), blame.islands);
  const Message subject = tr("between {}", join_some(lists, 4));
  report_.add_suspect(suspicion(FindingKind::suspect_link, subject,
                                what + tr(". Look at the switches that join them"), Confidence::high, sides,
                                set.unjudged));
  for (const Strings& side : sides)
    report_.fabric.add({tr("the path {}", subject), {side.begin(), side.end()}, true, "", 1 / verdict.ratio});
}

}  // namespace shakedown
