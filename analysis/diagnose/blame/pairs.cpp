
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
  void add(const Finding& finding) {
    ++cases_[{finding.kind, finding.subject}];
    all_.add_suspect(finding);
    if (finding.kind != FindingKind::suspect_host) return;
    Confidence& best = hosts_.try_emplace(finding.where.hosts[0], Confidence::low).first->second;
    best = std::max(best, *finding.confidence);
  }

  /// Hosts that a failure's own record names need no statistics.
  void take_as_known(const Strings& hosts) {
    for (const std::string& host : hosts) hosts_[host] = Confidence::high;
  }

  [[nodiscard]] bool names_host(const std::string& host, Confidence at_least = Confidence::low) const {
    return hosts_.contains(host) && hosts_.at(host) >= at_least;
  }

  void write_to(Findings& found) const {
    std::vector<Finding> sorted = all_.all();
    std::ranges::sort(sorted, [](const Finding& a, const Finding& b) {
      return std::tie(b.confidence, a.kind, a.subject) < std::tie(a.confidence, b.kind, b.subject);
    });
    for (Finding& finding : sorted) {
      if (const std::size_t others = cases_.at({finding.kind, finding.subject}) - 1; others > 0)
        finding.message += tr(". Also in {}", tr_n(others, "{} other case", "{} other cases"));
      found.add_suspect(finding);
    }
  }

 private:
  Findings all_;
  std::map<std::pair<FindingKind, Message>, std::size_t> cases_;
  std::map<std::string, Confidence> hosts_;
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

Location link_between(const PairSet& set, int a, int b) {
  return Location::among({set.host(a), set.host(b)});
}

std::vector<Evidence> runs_of(const PairSet& set, int a, int b, double level) {
  std::vector<Evidence> runs = set.slow_pairs({a}, level, 1);
  std::erase_if(runs, [&](const Evidence& run) { return !has(*run.group().hosts, set.host(b)); });
  return runs;
}

void blame_hosts(const PairSet& set, const Blame& blame, const FabricEvidence& fabric, Suspects& suspects) {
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
    Finding finding = suspicion(
        FindingKind::suspect_host, Location::of_host(set.host(host.host)),
        tr("in {} it fell short with {} of its {} partners ({}), and they were fine with others: {}",
           set.subject, host.cleared.size(), host.partners, join(what, tr("; ")),
           join_some(set.names_of(host.cleared), 5)),
        host.confidence, set.blocks(host.loss.share),
        set.slow_pairs({host.host}, blame.peers.typical, host.loss.share));
    finding.loss = host.loss;
    if (host.failed == 0) finding.brief = describe_slower_host(set.subject, host.loss.share);
    for (Evidence& evidence : finding.evidence) evidence.peer_level *= fabric.share_left(evidence);
    suspects.add(finding);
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

/// Whether the fleet's own noise explains one slow result: it is not far below others that no part explains
/// either, and all of those are few.
bool is_noise(const LinkBlame& link, const Blame& blame, const std::vector<double>& losses) {
  constexpr double least_share = 0.35;
  constexpr double comparable = 0.4;
  const double loss = 1 - link.value / blame.peers.typical;
  const auto others = losses.end() - std::ranges::lower_bound(losses, comparable * loss) - 1;
  return link.hosts_cleared && link.measurements == 1 && link.value > least_share * blame.peers.typical &&
         std::cmp_greater_equal(others, few_links) && 10 * blame.links.size() <= losses.size();
}

/// Such pairs, with no part in common, are a restless fabric and not so many bad links.
bool report_scattered_pairs(const PairSet& set, const Blame& blame, Findings& found) {
  // Where most pairs were measured, the aim was to find single links.
  const bool sampled = 4 * set.pairs.size() < set.hosts.size() * (set.hosts.size() - 1);
  std::set<int> named;
  for (const HostBlame& host : blame.hosts) named.insert(host.host);
  std::vector<double> losses;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    const PairResult& pair = set.pairs[index];
    if (pair.value > 0 && !named.contains(pair.first) && !named.contains(pair.second) &&
        found.fabric.paths_of(set.groups[index]).empty())
      losses.push_back(1 - pair.value / blame.peers.typical);
  }
  std::ranges::sort(losses);

  std::map<int, int> counts;
  std::vector<const LinkBlame*> loose;
  for (const LinkBlame& link : blame.links) {
    if (!is_loose_end(set, blame, link)) continue;
    loose.push_back(&link);
    ++counts[link.first];
    ++counts[link.second];
  }
  if (loose.size() <= (sampled ? 0 : few_links)) return false;
  Finding finding{.kind = FindingKind::too_noisy,
                  .subject = set.subject,
                  .where = Location::named(Location::Kind::fleet, tr("single slow pairs"))};
  Messages names;
  Strings held;
  for (const LinkBlame* link : loose) {
    names.push_back(link_between(set, link->first, link->second).text());
    if (!set.blocks(1 - link->value / blame.peers.typical)) continue;
    const std::size_t before = held.size();
    for (const int host : {link->first, link->second})
      if (counts[host] > 1 || !sampled || !is_noise(*link, blame, losses)) held.push_back(set.host(host));
    if (held.size() > before) {
      std::ranges::copy(runs_of(set, link->first, link->second, blame.peers.typical),
                        std::back_inserter(finding.evidence));
    }
  }
  finding.message =
      tr("{} fell short, too seldom to tell why: {}. Repeat them, and run their hosts with others",
         tr_n(names.size(), "{} pair", "{} pairs"), join_some(names, 4));
  if (!held.empty()) finding.blocks_pass = held;
  found.add(finding);
  return true;
}

void blame_links(const Judgement& judgement, const PairSet& set, const Blame& blame, Suspects& suspects,
                 Findings& found) {
  constexpr std::size_t small_fleet = 16;
  const bool scattered = set.hosts.size() > small_fleet && report_scattered_pairs(set, blame, found);
  const auto add = [&](const LinkBlame& link, Confidence confidence, const Message& message) {
    const double loss = link.value > 0 ? 1 - link.value / blame.peers.typical : 1;
    suspects.add(suspicion(FindingKind::suspect_link, link_between(set, link.first, link.second), message,
                           confidence, set.blocks(loss),
                           runs_of(set, link.first, link.second, blame.peers.typical)));
  };
  const auto cannot_tell = [&](const LinkBlame& link, const Message& what) {
    add(link, Confidence::low,
        tr("in {} the pair {}. {} cannot tell which of the two hosts, or the link between them, is at fault",
           set.subject, what,
           set.hosts.size() == 2 ? tr("With only two hosts, the test") : tr("These results")));
  };
  if (set.hosts.size() == 2 && blame.links.empty() && set.missed_limit && !suspects.names_host(set.host(0)) &&
      !suspects.names_host(set.host(1))) {
    cannot_tell({0, 1, 1, blame.peers.typical}, tr("missed its limit"));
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
      cannot_tell(link, what);
      continue;
    }
    add(link, confidence,
        tr("in {} the pair {}, in {}, and both hosts were fine with others", set.subject, what,
           tr_n(link.measurements, "{} run", "{} runs")) +
            path_remark(judgement, set, link.first, link.second));
  }
}

/// How one GPU, with its rail, did when it was alone on its host.
struct EndpointRecord {
  std::set<int> partners;
  double best = 0;
  bool wrong = false;
  std::vector<Evidence> runs;
};

std::map<int, std::map<std::string, EndpointRecord>> endpoints_by_host(const PairSet& set, double level) {
  std::map<int, std::map<std::string, EndpointRecord>> records;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    const std::array hosts{set.pairs[index].first, set.pairs[index].second};
    const Strings& endpoints = set.groups[index].group().endpoints;
    for (std::size_t end = 0; end < std::min(endpoints.size(), hosts.size()); ++end) {
      EndpointRecord& record = records[hosts.at(end)][endpoints[end]];
      record.best = std::max(record.best, set.pairs[index].value);
      record.wrong = record.wrong || set.groups[index].group().trouble == FailureKind::wrong_data;
      record.partners.insert(hosts.at(1 - end));
      record.runs.push_back({set.groups[index], level});
    }
  }
  return records;
}

/// A GPU and its rail are suspect if they were never fast while another of the same host was.
void blame_rails(const PairSet& set, const PeerLevel& peers, Suspects& suspects) {
  const auto fast = [&](const auto& entry) {
    return entry.second.best > 0 && entry.second.best >= peers.cut;
  };
  for (const auto& [host, endpoints] : endpoints_by_host(set, peers.typical)) {
    if (std::ranges::none_of(endpoints, fast)) continue;
    for (const auto& entry : endpoints) {
      if (fast(entry)) continue;
      const auto& [endpoint, record] = entry;
      const int partner = *record.partners.begin();
      const Message evidence = tr("alone it {}, while other GPUs of the host were fine",
                                  outcome_of(record.best, peers, record.wrong));
      const bool is_own =
          record.partners.size() > 1 || (set.narrowing && suspects.names_host(set.host(host)));
      if (!is_own && (!set.narrowing || suspects.names_host(set.host(partner)) || host > partner)) continue;
      const bool blocks = set.blocks(1 - record.best / peers.typical);
      if (is_own) {
        suspects.add(suspicion(FindingKind::suspect_rail, Location::of_gpu(set.host(host), endpoint),
                               evidence, Confidence::medium, blocks, record.runs));
        continue;
      }
      Finding finding =
          suspicion(FindingKind::suspect_rail, link_between(set, host, partner),
                    tr("{}. The test cannot tell which of the two hosts has the fault", evidence),
                    Confidence::low, blocks, record.runs);
      finding.subject += " " + endpoint;
      suspects.add(finding);
    }
  }
}

void report_noise(const PairSet& set, const Blame& blame, Findings& found) {
  constexpr std::size_t least_pairs = 4;
  const double unseen = std::min(1 - blame.peers.cut / blame.peers.typical,
                                 std::max(blame.least_found, set.pairs.size() < 64 ? 1.0 : 0));
  if (set.rehearsal || set.narrowing || set.pairs.size() < least_pairs || !(unseen > 0.25)) return;
  found.add_suspect({.kind = FindingKind::too_noisy,
                     .subject = tr("the pairs"),
                     .message = tr("in {} they differ so much that a host could be {} slow and not stand "
                                   "out. Repeat the run when the fabric is quiet",
                                   set.subject, format_percent(unseen)),
                     .confidence = Confidence::low});
}

}  // namespace

void diagnose_pairs(const Judgement& judgement, Findings& found) {
  const std::vector<PairSet> sets = gather_pairs(judgement);
  std::vector<Blame> blames;
  Suspects suspects;
  for (const Finding& finding : found.all()) {
    if (finding.kind == FindingKind::suspect_host) suspects.take_as_known(finding.where.hosts);
  }
  SwitchSuspects switches(judgement, found);
  const std::vector<PairSet> rails = gather_rail_pairs(judgement);
  for (const PairSet& set : rails) switches.add(set, assign_blame(set.pairs, set.layout, rails.size()));
  for (const PairSet& set : sets) {
    blames.push_back(set.narrowing ? Blame{.peers = peer_level_of(set.pairs)}
                                   : assign_blame(set.pairs, set.layout, sets.size()));
  }
  drop_uncorroborated(sets, blames);
  for (std::size_t index = 0; index < sets.size(); ++index) {
    switches.add(sets[index], blames[index]);
    const double least = needs_corroboration(sets, sets[index]) ? least_uncorroborated_loss : 0;
    for (const auto& [host, share] : blames[index].least_named)
      found.visible.add(sets[index].groups[0], sets[index].host(host), std::max(share, least));
    blame_hosts(sets[index], blames[index], found.fabric, suspects);
    for (const GroupRef& ref : sets[index].groups) suspects.take_as_known(ref.group().culprits);
  }
  for (std::size_t index = 0; index < sets.size(); ++index) {
    blame_links(judgement, sets[index], blames[index], suspects, found);
    blame_rails(sets[index], blames[index].peers, suspects);
  }
  suspects.write_to(found);
  for (std::size_t index = 0; index < sets.size(); ++index) report_noise(sets[index], blames[index], found);
}

}  // namespace shakedown
