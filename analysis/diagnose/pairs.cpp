
#include "analysis/diagnose/diagnose.h"
#include "analysis/diagnose/pair_sets.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// Gathers the evidence from every set of pairs, so that each suspect is named once.
class Suspects {
 public:
  void add(const PairSet& set, FindingKind kind, const Message& subject, std::vector<Strings> sides,
           Confidence confidence, const Message& evidence) {
    Suspect& suspect = suspects_[{kind, subject}];
    suspect.unjudged = suspect.unjudged || set.unjudged;
    if (suspect.cases++ > 0 && confidence <= suspect.finding.confidence) return;
    suspect.finding = {kind, subject, evidence, confidence, std::move(sides)};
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
        report.add_suspect(
            suspicion(best.kind, best.subject, evidence, confidence, best.sides, suspect.unjudged));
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

Strings names_of(const PairSet& set, const std::vector<int>& hosts) {
  Strings names;
  for (const int host : hosts) names.push_back(set.host(host));
  return names;
}

Message against_typical(double value, const Norm& norm) {
  return tr("{} GB/s where {} is typical", format_figure(value), format_figure(norm.typical));
}

Message outcome_of(double value, const Norm& norm) {
  return value == 0 ? tr("crashed or hung") : tr("reached {}", against_typical(value, norm));
}

std::vector<Strings> link_ends(const PairSet& set, int a, int b) { return {{set.host(a)}, {set.host(b)}}; }

std::string link_name(const PairSet& set, int a, int b) {
  const bool ordered = natural_less(set.host(a), set.host(b));
  return fmt::format("{} - {}", set.host(ordered ? a : b), set.host(ordered ? b : a));
}

void blame_hosts(const PairSet& set, const Blame& blame, Suspects& suspects) {
  if (!blame.islands.empty()) {
    Strings islands;
    std::vector<Strings> sides;
    for (const std::vector<int>& island : blame.islands) {
      islands.push_back(host_list(sides.emplace_back(names_of(set, island))));
    }
    std::ranges::sort(islands, natural_less);
    suspects.add(set, FindingKind::suspect_link, tr("between {}", join_some(islands, 4)), sides,
                 Confidence::high,
                 tr("in {} these groups of hosts are fast within and slow between: {}. Look at the switches "
                    "that join them",
                    set.subject, against_typical(blame.value_between_islands, blame.norm)));
  }
  for (const HostBlame& host : blame.hosts) {
    Messages what;
    if (host.failed < host.cleared.size()) what.push_back(against_typical(host.value, blame.norm));
    if (host.failed > 0) what.push_back(tr("{} crashed or hung", host.failed));
    suspects.add(set, FindingKind::suspect_host, set.host(host.host), {{set.host(host.host)}},
                 host.confidence,
                 tr("in {} it fell short with {} of its {} partners ({}), and they were fine with others: {}",
                    set.subject, host.cleared.size(), host.partners, join(what, tr("; ")),
                    join_some(names_of(set, host.cleared), 5)));
  }
}

void blame_links(const PairSet& set, const Blame& blame, Suspects& suspects) {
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
    const Message what = outcome_of(link.value, blame.norm);
    if (!link.hosts_cleared) {
      cannot_tell(link.first, link.second, what);
      continue;
    }
    suspects.add(set, FindingKind::suspect_link, link_name(set, link.first, link.second),
                 link_ends(set, link.first, link.second), confidence,
                 tr("in {} the pair {}, in {}, and both hosts were fine with others", set.subject, what,
                    tr_n(link.measurements, "{} run", "{} runs")));
  }
}

/// How one GPU, with its rail, did when it was alone on its host.
struct EndpointRecord {
  std::set<int> partners;
  double best = 0;
};

std::map<int, std::map<std::string, EndpointRecord>> endpoints_by_host(const PairSet& set) {
  std::map<int, std::map<std::string, EndpointRecord>> records;
  for (std::size_t index = 0; index < set.pairs.size(); ++index) {
    const std::array hosts{set.pairs[index].first, set.pairs[index].second};
    const Strings& endpoints = set.groups[index]->endpoints;
    for (std::size_t end = 0; end < std::min(endpoints.size(), hosts.size()); ++end) {
      EndpointRecord& record = records[hosts.at(end)][endpoints[end]];
      record.best = std::max(record.best, set.pairs[index].value);
      record.partners.insert(hosts.at(1 - end));
    }
  }
  return records;
}

/// A GPU and its rail are suspect if they were never fast while another of the same host was.
void blame_rails(const PairSet& set, const Norm& norm, Suspects& suspects) {
  const auto fast = [&](const auto& entry) { return entry.second.best > 0 && entry.second.best >= norm.cut; };
  for (const auto& [host, endpoints] : endpoints_by_host(set)) {
    if (std::ranges::none_of(endpoints, fast)) continue;
    for (const auto& entry : endpoints) {
      if (fast(entry)) continue;
      const auto& [endpoint, record] = entry;
      const int partner = *record.partners.begin();
      const Message evidence =
          tr("alone it {}, while other GPUs of the host were fine", outcome_of(record.best, norm));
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

void report_noise(Report& report, const PairSet& set, const Norm& norm) {
  constexpr std::size_t least_pairs = 4;
  if (set.rehearsal || set.narrowing || set.pairs.size() < least_pairs || !(norm.cut < 0.75 * norm.typical))
    return;
  report.add_suspect({.kind = FindingKind::too_noisy,
                      .subject = tr("the pairs"),
                      .message = tr("in {} they differ so much that a host could be {} slow and not stand "
                                    "out. Repeat the run when the fabric is quiet",
                                    set.subject, format_percent(1 - norm.cut / norm.typical)),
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
  for (const PairSet& set : sets) {
    blames.push_back(set.narrowing ? Blame{.norm = norm_of(set.pairs)} : assign_blame(set.pairs));
    blame_hosts(set, blames.back(), suspects);
    for (const Group* group : set.groups) suspects.take_as_known(group->culprits);
  }
  for (std::size_t index = 0; index < sets.size(); ++index) {
    blame_links(sets[index], blames[index], suspects);
    blame_rails(sets[index], blames[index].norm, suspects);
  }
  suspects.write_to(report);
  for (std::size_t index = 0; index < sets.size(); ++index)
    report_noise(report, sets[index], blames[index].norm);
}

}  // namespace shakedown
