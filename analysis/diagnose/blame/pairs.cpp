
#include "analysis/diagnose/blame/corroborate.h"
#include "analysis/diagnose/blame/pair_sets.h"
#include "analysis/diagnose/blame/paths.h"
#include "analysis/diagnose/blame/switches.h"
#include "analysis/diagnose/diagnose.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Gathers the evidence from every set of pairs, so that each suspect is named once.
class Suspects {
 public:
  void add(const PairSet& set, FindingKind kind, const Message& subject, std::vector<Strings> sides,
           Confidence confidence, const Message& evidence, const Loss& loss = {}) {
    Suspect& suspect = suspects_[{kind, subject}];
    suspect.unjudged = suspect.unjudged || set.unjudged;
    if (suspect.cases++ > 0 && confidence <= suspect.finding.confidence) return;
    suspect.finding = {.kind = kind,
                       .subject = subject,
                       .message = evidence,
                       .confidence = confidence,
                       .sides = std::move(sides),
                       .loss = loss};
  }

  /// Hosts that a failure's own record names need no statistics.
  void take_as_known(const Strings& hosts) { known_.insert(hosts.begin(), hosts.end()); }

  [[nodiscard]] bool names_host(const std::string& host, Confidence at_least = Confidence::low) const {
    const auto found = suspects_.find({FindingKind::suspect_host, host});
    return known_.contains(host) ||
           (found != suspects_.end() && found->second.finding.confidence >= at_least);
  }

  void write_to(Report& report) const {
    for (const Confidence confidence : {Confidence::high, Confidence::medium, Confidence::low}) {
      for (const auto& [key, suspect] : suspects_) {
        if (suspect.finding.confidence != confidence) continue;
        const Finding& best = suspect.finding;
        const Message others = tr(". Also in {}", tr_n(suspect.cases - 1, "{} other case", "{} other cases"));
        const Message evidence = suspect.cases > 1 ? best.message + others : best.message;
        Finding finding =
            suspicion(best.kind, best.subject, evidence, confidence, best.sides, suspect.unjudged);
        finding.loss = best.loss;
        report.add_suspect(finding);
      }
    }
  }

 private:
  struct Suspect {
    /// With the strongest evidence.
    Finding finding;
    std::size_t cases = 0;
    bool unjudged = false;
  };
  std::set<std::string> known_;
  std::map<std::pair<FindingKind, Message>, Suspect> suspects_;
};

Message against_typical(double value, const PeerLevel& peers) {
  return tr("{} GB/s where {} is typical", format_figure(value), format_figure(peers.typical));
}

Message outcome_of(double value, const PeerLevel& peers, bool wrong) {
  if (value > 0) return tr("reached {}", against_typical(value, peers));
  return wrong ? tr("had wrong values") : tr("crashed or hung");
}

bool had_wrong_values(const PairSet& set, int a, int b) {
  const auto found = set.wrong_with.find(a);
  return found != set.wrong_with.end() && found->second.contains(b);
}

std::vector<Strings> link_ends(const PairSet& set, int a, int b) { return {{set.host(a)}, {set.host(b)}}; }

std::string link_name(const PairSet& set, int a, int b) {
  const bool ordered = natural_less(set.host(a), set.host(b));
  return fmt::format("{} - {}", set.host(ordered ? a : b), set.host(ordered ? b : a));
}

void blame_hosts(const PairSet& set, const Blame& blame, Suspects& suspects) {
  for (const HostBlame& host : blame.hosts) {
    Messages what;
    if (host.failed < host.cleared.size()) {
      what.push_back(against_typical(host.value, blame.peers) +
                     (host.loss.share < 1 ? tr(", {}", describe_loss(host.loss)) : ""));
    }
    const auto wrong = static_cast<std::size_t>(std::ranges::count_if(
        host.cleared, [&](int partner) { return had_wrong_values(set, host.host, partner); }));
    if (host.failed > wrong) what.push_back(tr("{} crashed or hung", host.failed - wrong));
    if (wrong > 0) what.push_back(tr("{} had wrong values", wrong));
    suspects.add(set, FindingKind::suspect_host, set.host(host.host), {{set.host(host.host)}},
                 host.confidence,
                 tr("in {} it fell short with {} of its {} partners ({}), and they were fine with others: {}",
                    set.subject, host.cleared.size(), host.partners, join(what, tr("; ")),
                    join_some(set.names_of(host.cleared), 5)),
                 host.loss);
  }
}

constexpr std::size_t few_links = 3;

/// Whether a pair's slowness is too thin a reason to suspect its link.
bool is_loose_end(const PairSet& set, const Blame& blame, const LinkBlame& link) {
  if (!set.separate_runs || link.value == 0 || link.measurements > 2) return false;
  const bool one_of_many = blame.links.size() > few_links || !blame.groups.empty();
  // A host with many partners and no good result has met mostly suspects, and may be one itself.
  const bool many_partners = 2 * set.pairs.size() >= 3 * set.hosts.size();
  return link.hosts_cleared ? link.measurements == 1 || one_of_many || has(blame.doubtful, link.first) ||
                                  has(blame.doubtful, link.second)
                            : many_partners && !blame.hosts.empty();
}

/// Such pairs, with no part in common, are a restless fabric and not so many bad links.
bool report_scattered_pairs(Report& report, const PairSet& set, const Blame& blame) {
  Strings hosts;
  Strings names;
  for (const LinkBlame& link : blame.links) {
    if (!is_loose_end(set, blame, link)) continue;
    hosts.insert(hosts.end(), {set.host(link.first), set.host(link.second)});
    names.push_back(link_name(set, link.first, link.second));
  }
  // Where most pairs were measured, the aim was to find single links.
  const bool sampled = 4 * set.pairs.size() < set.hosts.size() * (set.hosts.size() - 1);
  if (names.size() <= (sampled ? 0 : few_links)) return false;
  report.add_finding(
      {.kind = FindingKind::too_noisy,
       .subject = set.subject,
       .message =
           tr("{} fell short, too seldom to tell why: {}. Repeat them, and run their hosts with others",
              tr_n(names.size(), "{} pair", "{} pairs"), join_some(names, 4)),
       .blocks_pass = set.unjudged ? std::optional(hosts) : std::nullopt});
  return true;
}

void blame_links(Report& report, const PairSet& set, const Blame& blame, Suspects& suspects) {
  constexpr std::size_t small_fleet = 16;
  const bool scattered = set.hosts.size() > small_fleet && report_scattered_pairs(report, set, blame);
  const auto cannot_tell = [&](int a, int b, const Message& what) {
    suspects.add(
        set, FindingKind::suspect_link, link_name(set, a, b), link_ends(set, a, b), Confidence::low,
        tr("in {} the pair {}. {} cannot tell which of the two hosts, or the link between them, is at fault",
           set.subject, what,
           set.hosts.size() == 2 ? tr("With only two hosts, the test") : tr("These results")));
  };
  if (set.hosts.size() == 2 && blame.links.empty() && set.missed_limit && !suspects.names_host(set.host(0)) &&
      !suspects.names_host(set.host(1))) {
    cannot_tell(0, 1, tr("missed its limit"));
  }
  for (const LinkBlame& link : blame.links) {
    const Confidence confidence = !link.hosts_cleared || link.measurements < 2 ? Confidence::low
                                  : link.measurements == 2                     ? Confidence::medium
                                                                               : Confidence::high;
    // A host that another case has blamed, and no less surely, explains this pair too.
    if (suspects.names_host(set.host(link.first), confidence) ||
        suspects.names_host(set.host(link.second), confidence))
      continue;
    if (link.value > 0 && link.measurements < 2 && !set.separate_runs) continue;
    if (scattered && is_loose_end(set, blame, link)) continue;
    const Message what = outcome_of(link.value, blame.peers, had_wrong_values(set, link.first, link.second));
    if (!link.hosts_cleared) {
      cannot_tell(link.first, link.second, what);
      continue;
    }
    suspects.add(set, FindingKind::suspect_link, link_name(set, link.first, link.second),
                 link_ends(set, link.first, link.second), confidence,
                 tr("in {} the pair {}, in {}, and both hosts were fine with others", set.subject, what,
                    tr_n(link.measurements, "{} run", "{} runs")) +
                     path_remark(report, set, link.first, link.second));
  }
}

/// How one GPU, with its rail, did when it was alone on its host.
struct EndpointRecord {
  std::set<int> partners;
  double best = 0;
  bool wrong = false;
};

std::map<int, std::map<std::string, EndpointRecord>> endpoints_by_host(const PairSet& set) {
  std::map<int, std::map<std::string, EndpointRecord>> records;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    const std::array hosts{set.pairs[index].first, set.pairs[index].second};
    const Strings& endpoints = set.groups[index]->endpoints;
    for (std::size_t end = 0; end < std::min(endpoints.size(), hosts.size()); ++end) {
      EndpointRecord& record = records[hosts.at(end)][endpoints[end]];
      record.best = std::max(record.best, set.pairs[index].value);
      record.wrong = record.wrong || set.groups[index]->trouble == FailureKind::wrong_data;
      record.partners.insert(hosts.at(1 - end));
    }
  }
  return records;
}

/// A GPU and its rail are suspect if they were never fast while another of the same host was.
void blame_rails(const PairSet& set, const PeerLevel& peers, Suspects& suspects) {
  const auto fast = [&](const auto& entry) {
    return entry.second.best > 0 && entry.second.best >= peers.cut;
  };
  for (const auto& [host, endpoints] : endpoints_by_host(set)) {
    if (std::ranges::none_of(endpoints, fast)) continue;
    for (const auto& entry : endpoints) {
      if (fast(entry)) continue;
      const auto& [endpoint, record] = entry;
      const int partner = *record.partners.begin();
      const Message evidence = tr("alone it {}, while other GPUs of the host were fine",
                                  outcome_of(record.best, peers, record.wrong));
      if (record.partners.size() > 1 || (set.narrowing && suspects.names_host(set.host(host)))) {
        suspects.add(set, FindingKind::suspect_rail, fmt::format("{} {}", set.host(host), endpoint),
                     {{set.host(host)}}, Confidence::medium, evidence);
      } else if (set.narrowing && !suspects.names_host(set.host(partner)) && host < partner) {
        suspects.add(set, FindingKind::suspect_rail,
                     fmt::format("{} {}", link_name(set, host, partner), endpoint),
                     link_ends(set, host, partner), Confidence::low,
                     tr("{}. The test cannot tell which of the two hosts has the fault", evidence));
      }
    }
  }
}

void report_noise(Report& report, const PairSet& set, const Blame& blame) {
  constexpr std::size_t least_pairs = 4;
  const double unseen = std::min(1 - blame.peers.cut / blame.peers.typical,
                                 std::max(blame.least_found, set.pairs.size() < 64 ? 1.0 : 0));
  if (set.rehearsal || set.narrowing || set.pairs.size() < least_pairs || !(unseen > 0.25)) return;
  report.add_suspect({.kind = FindingKind::too_noisy,
                      .subject = tr("the pairs"),
                      .message = tr("in {} they differ so much that a host could be {} slow and not stand "
                                    "out. Repeat the run when the fabric is quiet",
                                    set.subject, format_percent(unseen)),
                      .confidence = Confidence::low});
}

}  // namespace

void diagnose_pairs(Report& report) {
  const std::vector<PairSet> sets = gather_pairs(report);
  std::vector<Blame> blames;
  Suspects suspects;
  for (const Finding& finding : report.findings) {
    if (finding.kind == FindingKind::suspect_host) suspects.take_as_known(finding.sides[0]);
  }
  SwitchSuspects switches(report);
  const std::vector<PairSet> rails = gather_rail_pairs(report);
  for (const PairSet& set : rails) switches.add(set, assign_blame(set.pairs, set.layout, rails.size()));
  for (const PairSet& set : sets) {
    blames.push_back(set.narrowing ? Blame{.peers = peer_level_of(set.pairs)}
                                   : assign_blame(set.pairs, set.layout, sets.size()));
  }
  drop_uncorroborated(sets, blames);
  for (std::size_t index = 0; index < sets.size(); ++index) {
    switches.add(sets[index], blames[index]);
    blame_hosts(sets[index], blames[index], suspects);
    for (const Group* group : sets[index].groups) suspects.take_as_known(group->culprits);
  }
  for (std::size_t index = 0; index < sets.size(); ++index) {
    blame_links(report, sets[index], blames[index], suspects);
    blame_rails(sets[index], blames[index].peers, suspects);
  }
  suspects.write_to(report);
  for (std::size_t index = 0; index < sets.size(); ++index) report_noise(report, sets[index], blames[index]);
}

}  // namespace shakedown
