#include "analysis/diagnose/blame/switches.h"

#include <algorithm>
#include <cmath>

#include "analysis/diagnose/blame/paths.h"
#include "analysis/diagnose/blame/spine.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

template <typename Test>
std::vector<int> hosts_where(const PairSet& set, Test test) {
  std::vector<int> hosts;
  for (int host = 0; host < std::ssize(set.hosts); ++host)
    if (test(set.layout.leaf_of(host))) hosts.push_back(host);
  return hosts;
}

std::vector<int> hosts_under(const PairSet& set, int leaf) {
  return hosts_where(set, [&](int own) { return own == leaf; });
}

std::vector<Evidence> evidence_of(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  std::vector<Evidence> evidence;
  for (const std::size_t result : part.results) evidence.push_back({set.groups[result], blame.peers.typical});
  return evidence;
}

Message figures_of(double value, const Blame& blame) {
  return value == 0
             ? tr("crashed or hung")
             : tr("{} GB/s where {} is typical", format_figure(value), format_figure(blame.peers.typical));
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
      add_leaf(set, blame, part, part.index, hosts_under(set, part.index));
    }
  }
  if (set.rail.empty()) add_groups(set, blame);
  if (set.rail.empty() && !blame.islands.empty()) add_islands(set, blame);
  measure_spine(found_.fabric, set, blame);
}

void SwitchSuspects::suspect(const PairSet& set, const Blame& blame, Finding finding,
                             const std::vector<int>& behind, bool on_the_way_out) {
  Strings switches;
  for (const Mark& mark : finding.marks) switches.push_back(mark.at_switch);
  const Message called = switches.empty() ? finding.subject : short_host_list(switches);
  const Message name = finding.kind == FindingKind::suspect_link ? tr("the path {}", called)
                       : on_the_way_out                          ? tr("the uplinks of {}", called)
                                                                 : called;
  if (finding.loss.share < 1) {
    finding.brief =
        tr("{} is {:.0f}% slower on this path than on the others", set.subject, 100 * finding.loss.share);
  }
  finding.where = Location::named(Location::Kind::switches, finding.subject, set.names_of(behind), name);
  if (set.blocks(finding.loss.share)) finding.blocks_pass = finding.where.hosts;
  finding.evidence = set.slow_pairs(behind, blame.peers.typical, finding.loss.share);
  found_.add_suspect(finding);
  found_.fabric.add({finding.where, on_the_way_out, set.rail, 1 - finding.loss.share});
}

void SwitchSuspects::add_leaf(const PairSet& set, const Blame& blame, const FabricBlame& part, int leaf,
                              const std::vector<int>& behind, const Message& remark) {
  const int rack = topology_.at(leaf).rack;
  std::vector<int> leaves{leaf};
  if (!set.rail.empty()) {
    narrowed_[rack].insert(leaf);
  } else if (rack != nowhere) {
    const std::set<int>& known = narrowed_[rack];
    leaves = known.empty() ? topology_.rack(rack).leaves : std::vector(known.begin(), known.end());
  }
  const bool uplinks = part.kind != PartKind::leaf;
  const Message what =
      uplinks ? tr("in {} the pairs that use these uplinks {}, and pairs under the same leaf were fine",
                   set.subject, outcome_through(part, blame))
              : tr("in {} the pairs of its hosts {}, with each other and with the rest", set.subject,
                   outcome_through(part, blame));
  Finding finding{.kind = FindingKind::suspect_switch,
                  .subject = join(topology_.names_of(leaves)),
                  .message = what + remark,
                  .confidence = part.confidence,
                  .loss = part.loss};
  finding.next_step = uplinks ? tr("Check the uplinks' cables and rates") : tr("Check the switch");
  for (const int one : leaves) finding.marks.push_back({topology_.at(one).name, uplinks});
  if (set.rail.empty() && leaves.size() > 1 && narrowed_[rack].empty()) {
    finding.next_step += tr(". Run rdma_matrix to tell which of these leaves it is");
    finding.action = Action::retest;
  } else if (set.rail.empty() && leaves.size() > 1) {
    return found_.fabric.add(
        {Location::named(Location::Kind::switches, topology_.at(leaves[0]).name, set.names_of(behind)),
         uplinks, "", 1 - part.loss.share});
  }
  if (uplinks && routing_of(judgement_) == Routing::adaptive)
    finding.message += tr(". Routing is adaptive, so no one cable can be named");
  suspect(set, blame, finding, behind, uplinks);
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
  suspect(set, blame, finding,
          hosts_where(set, [&](int leaf) { return set.layout.pod_of(leaf) == part.index; }), true);
}

void SwitchSuspects::add_cable(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  const Cable& cable = topology_.cables.begin()[part.index];
  const std::string& lower = topology_.at(cable.lower.at_switch).name;
  Finding finding{
      .kind = FindingKind::suspect_cable,
      .subject = topology_.describe(cable),
      .message = tr("in {} the pairs whose routes take it {}", set.subject, outcome_through(part, blame)),
      .confidence = part.confidence,
      .evidence = evidence_of(set, blame, part),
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
  finding.where =
      Location::named(Location::Kind::cable, finding.subject, {}, tr("the cable {}", finding.subject));
  for (const Evidence& evidence : std::exchange(finding.evidence, {})) {
    groups.push_back(&evidence.group());
    finding.add(evidence, set.blocks(part.loss.share));
  }
  found_.add_suspect(finding);
  found_.fabric.add({finding.where, false, set.rail, 1 - part.loss.share}, groups);
}

void SwitchSuspects::add_spine(const PairSet& set, const Blame& blame, const FabricBlame& part) {
  std::vector<std::vector<int>> leaves = set.layout.hosts_by_leaf();
  std::erase_if(leaves,
                [&](const std::vector<int>& hosts) { return set.layout.leaf_of(hosts[0]) == nowhere; });
  SpineVerdict verdict = judge_spine(judgement_, 1 / (1 - part.loss.share), leaves);
  Message what = tr("in {} the pairs across the spine {}", set.subject, outcome_through(part, blame));
  if (part.collides) {
    what = tr("in {} {} of the pairs across the spine {}, and the others were fine", set.subject,
              part.results.size(), outcome_through(part, blame));
    // A spine that is thin by design slows all pairs alike, so only a stated design excuses this.
    if (!verdict.stated) {
      verdict = {verdict.ratio, true, false, false,
                 tr(". Their flows seem to be routed onto the same cables")};
    }
  } else if (verdict.too_thin && leaves.size() == 2) {
    // Between two leaves, what is beyond any design lies in the uplinks of one of them.
    FabricBlame either = part;
    either.confidence = std::min(part.confidence, Confidence::medium);
    for (const std::vector<int>& hosts : leaves)
      add_leaf(set, blame, either, set.layout.leaf_of(hosts[0]), hosts);
    return;
  }
  report_thin_spine(set, verdict, {.message = what, .evidence = evidence_of(set, blame, part)}, leaves,
                    found_);
}

void SwitchSuspects::add_groups(const PairSet& set, const Blame& blame) {
  for (const GroupBlame& group : blame.groups) {
    std::vector<int> members = group.hosts;
    members.insert(members.end(), group.unsure.begin(), group.unsure.end());
    const Loss loss{1 - group.value / blame.peers.typical};
    if (group.leaf != nowhere) {
      std::vector<int> misplaced = members;
      std::erase_if(misplaced, [&](int host) { return set.layout.leaf_of(host) == group.leaf; });
      add_leaf(set, blame, {PartKind::uplinks, group.leaf, Confidence::medium, loss, {}, group.value},
               group.leaf, members,
               misplaced.empty() ? ""
                                 : tr(". The topology may be out of date: {} ran as if under that leaf",
                                      short_host_list(set.names_of(misplaced))));
      continue;
    }
    const Strings hosts = set.names_of(group.hosts);
    const Strings unsure = set.names_of(group.unsure);
    Message message = hosts.empty()
                          ? tr("in {} these hosts are all slow alike: {}. Look at the switch that they share",
                               set.subject, figures_of(group.value, blame))
                          : tr("in {} these hosts are fast with each other and slow with the rest: {}. Look "
                               "at the uplinks that they share",
                               set.subject, figures_of(group.value, blame));
    if (!hosts.empty() && !unsure.empty())
      message += tr(". {} met none of the others, and may be slow by itself", short_host_list(unsure));
    if (set.layout.leaves.empty()) message += tr(". A topology among the inputs would name the switch");
    suspect(set, blame,
            {.kind = FindingKind::suspect_link,
             .subject = tr("between {} and the rest", short_host_list(set.names_of(members))),
             .message = message,
             .confidence = Confidence::medium,
             .loss = loss},
            members, !hosts.empty());
  }
}

void SwitchSuspects::add_islands(const PairSet& set, const Blame& blame) {
  Strings lists;
  std::vector<int> all;
  for (const std::vector<int>& island : blame.islands) {
    lists.push_back(host_list(set.names_of(island)));
    all.insert(all.end(), island.begin(), island.end());
  }
  std::ranges::sort(lists, natural_less);
  const Message what = tr("in {} these groups of hosts are fast within and slow between: {}", set.subject,
                          figures_of(blame.value_between_islands, blame));
  const SpineVerdict verdict = judge_spine(judgement_, blame.peers.typical / blame.value_between_islands, {});
  const double loss = 1 - 1 / verdict.ratio;
  const std::vector<Evidence> evidence = set.slow_pairs(all, blame.peers.typical, loss);
  if (!verdict.too_thin && (verdict.stated || lists.size() > 2)) {
    return report_thin_spine(set, verdict,
                             {.message = tr("{} ({})", what, join_some(lists, 4)), .evidence = evidence},
                             blame.islands, found_);
  }
  const Message subject = tr("between {}", join_some(lists, 4));
  const auto path_before = [&](const std::vector<int>& hosts) {
    return Location::named(Location::Kind::spine, subject, set.names_of(hosts), tr("the path {}", subject));
  };
  Finding finding = suspicion(FindingKind::suspect_link, path_before(all),
                              what + tr(". Look at the switches that join them"), Confidence::high,
                              set.blocks(loss), evidence);
  finding.subject = subject;
  found_.add_suspect(finding);
  for (const std::vector<int>& island : blame.islands)
    found_.fabric.add({path_before(island), true, "", 1 - loss});
}

}  // namespace shakedown
