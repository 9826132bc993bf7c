// Makes one record of each broken part.
#include "analysis/diagnose/blame/fault_list.h"
#include "analysis/diagnose/diagnose.h"

namespace shakedown {
namespace {

using Rank = FindingTraits::Rank;

bool is_a_fact(const Finding& finding) {
  return traits_of(finding.kind).rank == Rank::fact || finding.action;
}

/// To rank evidence by: a broken group is worse than a slow one.
/// `is_clear` if no partner in it has, or is behind, another faulty part, which would make the figure worse
/// than this part does.
auto gravity_of(const Evidence& evidence, bool is_clear) {
  const GroupVerdict& verdict = evidence.verdict();
  const double miss =
      std::abs(std::log(verdict.value / (evidence.good() ? evidence.peer_level : verdict.mark)));
  return std::tuple(verdict.status, verdict.action, evidence.group().health, is_clear,
                    std::isnan(miss) ? 0 : miss);
}

/// Empty unless it is a speed that plainly missed a limit of the profile, or a part of the host that says
/// what is wrong with it.
Message brief_miss(const Evidence& worst) {
  const GroupVerdict& verdict = worst.verdict();
  const Test& test = worst.measurement().test;
  const Message& note = worst.group().note;
  if (verdict.status == Status::fail && test.is(Role::of_the_host) && !worst.group().endpoints.empty() &&
      !note.empty())
    return verdict.missed ? tr("{}, and the limit is {}", note, worst.quoted(verdict.mark)) : note;
  if (!verdict.missed || verdict.status != Status::fail || verdict.limit == nullptr || !test.is_a_speed())
    return "";
  const std::string value = worst.quoted(verdict.value);
  const std::string mark = worst.quoted(verdict.mark);
  const Statistic& statistic = verdict.limit->statistic;
  Message subject = worst.result->subject();
  if (statistic.kind == Statistic::Kind::size)
    subject = tr("{} at {}", subject, format_size(statistic.bytes));
  return test.less_is_better() ? tr("{} takes {}, and may take at most {}", subject, value, mark)
                               : tr("{} reaches {}, and must reach {}", subject, value, mark);
}

Party party_for(const Fault& fault) {
  using enum Location::Kind;
  const Result* worst = fault.evidence.empty() ? nullptr : fault.evidence[0].result;
  if (worst != nullptr && fault.evidence[0].verdict().unreachable) return Party::network_vendor;
  const bool is_proven = fault.action > Action::configure || fault.confidence > Confidence::low ||
                         (worst != nullptr && fault.evidence[0].verdict().status == Status::fail);
  if (fault.action == Action::configure || !is_proven) return Party::site;
  // An adapter's PCIe link is part of the server.
  const bool is_in_the_server =
      fault.where.is_in_a_host() &&
      (fault.where.kind != port || std::ranges::any_of(fault.evidence, [](const Evidence& one) {
         return one.measurement().item == "host";
       }));
  const Party supplier = is_in_the_server ? Party::hardware_vendor : Party::network_vendor;
  // With no figure and no sign of broken hardware, as for a rank that hung, a vendor has nothing to go on.
  if (worst == nullptr) return fault.action == Action::retest ? Party::site : supplier;
  const Measurement& measurement = *worst->measurement;
  if (!worst->run->real_hardware()) return Party::site;
  // Such as the storage's, which neither vendor supplied.
  if (worst->run->tool == Tool::own_checks && measurement.test->remedy == Action::retest) return Party::site;
  if (fault.where.is_a_part()) return supplier;
  if (measurement.test.is(Scope::training)) return Party::site;
  return measurement.item.empty() && measurement.shape.nodes != 1 ? Party::network_vendor
                                                                  : Party::hardware_vendor;
}

class FaultFinder {
 public:
  FaultFinder(const Judgement& judgement, std::vector<Finding> findings)
      : hosts_(judgement.host_index), racks_(judgement.inputs->racks), findings_(std::move(findings)) {
    std::ranges::stable_sort(findings_, {}, [](const Finding& finding) {
      const Rank rank = traits_of(finding.kind).rank;
      return std::pair(rank, rank == Rank::fact ? finding.kind : FindingKind{});
    });
  }

  /// After the misses, so that a host which one of those holds is not told twice.
  void add_findings() {
    for (const bool located : {true, false}) {
      for (std::size_t place = 0; place < findings_.size(); ++place) {
        const Finding& finding = findings_[place];
        if ((finding.where.kind <= Location::Kind::link) != located) continue;
        if (!located) {
          add_unlocated(place);
        } else if (finding.blocks_pass || finding.is_suspect() || !finding.evidence.empty()) {
          add_located(place);
        }
      }
    }
  }

  Diagnosis finish() {
    merge_within_hosts(faults);
    join_switches_to_their_cables();
    merge_within_racks(faults, racks_, hosts_);
    Diagnosis diagnosis;
    for (Finding& finding : findings_) {
      // Nothing in a host needs repair unless it holds that host back, in which case its fault decides.
      if (finding.where.is_in_a_host() && (finding.is_suspect() || finding.kind == FindingKind::outlier))
        finding.action = Action::retest;
    }
    std::set<std::string> faulty_hosts;
    for (const OpenFault& fault : faults.all) {
      if (fault.where.is_a_part() && !fault.holds.empty())
        faulty_hosts.insert(fault.where.hosts.begin(), fault.where.hosts.end());
    }
    for (OpenFault& fault : faults.all) {
      complete(fault, faulty_hosts);
      if (fault.verdict != Verdict::pass || !fault.hosts.empty())
        diagnosis.faults.push_back(std::move(fault));
    }
    std::ranges::sort(diagnosis.faults, [](const Fault& a, const Fault& b) {
      const auto urgency = [](const Fault& one) {
        return std::tuple(one.verdict != Verdict::pass, one.confidence > Confidence::low, one.action,
                          one.verdict == Verdict::fail, one.hosts.size(), one.where.is_a_part());
      };
      return urgency(a) != urgency(b) ? urgency(a) > urgency(b) : a.where < b.where;
    });
    for (std::size_t place = 0; place < diagnosis.faults.size(); ++place) {
      for (const Evidence& evidence : diagnosis.faults[place].evidence)
        diagnosis.fault_places.emplace(&evidence.group(), place);
    }
    diagnosis.findings = std::move(findings_);
    return diagnosis;
  }

  FaultList faults;

 private:
  void join(OpenFault& fault, std::size_t place) const {
    const Finding& finding = findings_[place];
    if (!fault.findings.empty() && fault.findings.back() == place) return;
    fault.findings.push_back(place);
    fault.call_for(action_of(finding), is_a_fact(finding));
    if (finding.confidence || (is_a_fact(finding) && finding.where.kind != Location::Kind::fleet))
      fault.confidence = std::max(fault.confidence, finding.confidence.value_or(Confidence::high));
  }

  void hold(OpenFault& fault, const Finding& finding, const Strings& hosts) const {
    std::set<HostId> held;
    for (const Hold& hold : fault.holds)
      if (!finding.fails) held.insert(hold.host);
    for (const HostId host : hosts_.ids_of(hosts)) {
      if (held.contains(host)) continue;
      finding.fails ? fault.hold(host, Verdict::fail, finding.message)
                    : fault.hold(host, Verdict::incomplete, tr("{}: {}", finding.subject, finding.message));
    }
  }

  void add_located(std::size_t place) {
    const Finding& finding = findings_[place];
    OpenFault& fault = faults.at(finding.where);
    if (fault.where.name.empty()) fault.where.name = finding.where.name;
    join(fault, place);
    if (!finding.blocks_pass) return;
    for (const Evidence& evidence : finding.evidence)
      if (evidence.good()) faults.add_evidence(finding.where, evidence);
    // Which of two hosts a miss holds back has been decided with it.
    const bool is_settled = finding.where.kind == Location::Kind::link && !finding.evidence.empty() &&
                            std::ranges::none_of(finding.evidence, &Evidence::good);
    if (!is_settled) hold(fault, finding, *finding.blocks_pass);
  }

  /// A fault in one of its hosts that would slow a group of many.
  [[nodiscard]] OpenFault* fault_within(const Group& group) const {
    for (const std::string& host : group.hosts) {
      OpenFault* fault = faults.find(Location::of_host(host));
      const auto is_a_collective = [](const Evidence& one) {
        return one.measurement().test.is(Scope::collective);
      };
      if (fault != nullptr && !fault->holds.empty() && std::ranges::any_of(fault->evidence, is_a_collective))
        return fault;
    }
    return nullptr;
  }

  /// Such a finding holds back only the hosts of those groups that no other fault explains.
  void add_unlocated(std::size_t place) {
    const Finding& finding = findings_[place];
    std::set<std::string> explained;
    std::set<std::string> unexplained;
    for (const Evidence& evidence : finding.evidence) {
      const Group& group = evidence.group();
      OpenFault* owner = faults.owner_of(group);
      if (owner == nullptr && finding.kind == FindingKind::outlier) {
        owner = fault_within(group);
        if (owner != nullptr) faults.add_evidence(owner->where, evidence);
      }
      if (owner != nullptr) join(*owner, place);
      if (owner == nullptr && finding.blocks_pass) faults.add_evidence(finding.where, evidence);
      (owner != nullptr ? explained : unexplained).insert(group.hosts.begin(), group.hosts.end());
    }
    if (!finding.blocks_pass) return;
    Strings hosts = *finding.blocks_pass;
    std::erase_if(hosts, [&](const std::string& host) {
      return explained.contains(host) && !unexplained.contains(host);
    });
    if (hosts.empty() && !finding.blocks_pass->empty()) return;
    Location where = finding.where;
    if (where.kind == Location::Kind::fleet) where.add_hosts(hosts);
    OpenFault& fault = faults.at(where);
    join(fault, place);
    hold(fault, finding, hosts);
  }

  /// Uplinks that measure slow, where the audit has found one of their cables at fault, are that cable's
  /// doing.
  void join_switches_to_their_cables() {
    std::map<std::string, OpenFault*> cables;
    for (const Location::Kind kind : {Location::Kind::cable, Location::Kind::switches}) {
      for (OpenFault& fault : faults.all) {
        if (fault.where.kind != kind || fault.holds.empty() || fault.findings.empty()) continue;
        for (const Mark& mark : findings_[fault.findings[0]].marks) {
          if (kind == Location::Kind::cable) cables.emplace(mark.at_switch, &fault);
          if (kind == Location::Kind::cable || !mark.uplinks || !cables.contains(mark.at_switch)) continue;
          cables[mark.at_switch]->where.add_hosts(fault.where.hosts);
          cables[mark.at_switch]->take_over(fault);
        }
      }
    }
  }

  void set_verdict(Fault& fault) const {
    const auto worsen = [&](Verdict status) {
      if (fault.verdict != Verdict::fail) fault.verdict = status;
    };
    const auto is_left_out = [&](HostId host) { return hosts_.is_left_out(host); };
    std::set<HostId> held;
    for (const Hold& hold : fault.holds) {
      if (!is_left_out(*held.insert(hold.host).first)) worsen(hold.status);
    }
    for (const Evidence& evidence : fault.evidence) {
      if (!evidence.good() && std::ranges::none_of(hosts_.ids_of(evidence.group().hosts), is_left_out))
        worsen(evidence.verdict().status == Status::fail ? Verdict::fail : Verdict::incomplete);
    }
    // What names no host may be about any.
    for (HostId host = 0; held.contains(hosts_.nameless()) && host < hosts_.count(); ++host)
      held.insert(host);
    held.erase(hosts_.nameless());
    for (const HostId host : held) fault.hosts.push_back(hosts_.name_of(host));
  }

  void complete(OpenFault& fault, const std::set<std::string>& faulty_hosts) {
    set_verdict(fault);
    if (fault.verdict == Verdict::pass && fault.hosts.empty()) return;
    std::set<const Group*> seen;
    std::erase_if(fault.evidence, [&](const Evidence& one) { return !seen.insert(&one.group()).second; });
    const auto is_faulty_too = [&](const std::string& host) {
      return faulty_hosts.contains(host) && !fault.where.has_host(host);
    };
    std::ranges::stable_sort(fault.evidence, std::greater(), [&](const Evidence& one) {
      return gravity_of(one, std::ranges::none_of(one.group().hosts, is_faulty_too));
    });
    // What was found of the part itself says more than what was found of its host.
    std::ranges::sort(fault.findings, {}, [&](std::size_t place) {
      const Finding& finding = findings_[place];
      return std::tuple(traits_of(finding.kind).rank, finding.where.kind != fault.where.kind, place);
    });
    // A link that fails both its hosts is still for the network's vendor, once it is shown to be the link.
    const bool is_a_sure_link = fault.where.kind == Location::Kind::link && fault.by_facts == Action::retest;
    fault.action =
        std::max(fault.by_facts != Action::accept && !is_a_sure_link ? fault.by_facts : fault.by_inference,
                 Action::retest);
    fault.party = party_for(fault);

    if (fault.where.kind == Location::Kind::rack) return describe_rack_fault(fault);
    const Finding* lead = nullptr;
    for (const std::size_t place : fault.findings) {
      Finding& finding = findings_[place];
      if (finding.where.kind <= Location::Kind::link) finding.action = fault.action;
      const bool says_most = traits_of(finding.kind).rank != Rank::remark ||
                             finding.where.kind == Location::Kind::spine || fault.evidence.empty() ||
                             fault.evidence[0].good();
      if (lead == nullptr && says_most) lead = &finding;
    }
    fault.summary = lead != nullptr ? lead->message : describe_outcome(fault.evidence.at(0), "");
    fault.brief = lead != nullptr ? lead->brief : brief_miss(fault.evidence[0]);
    if (fault.brief.empty()) fault.brief = fault.summary;
    if (lead == nullptr) return;
    fault.next_step = lead->next_step.empty() ? traits_of(lead->kind).next_step : lead->next_step;
    if (lead->task) fault.next_step = lead->task->task;
  }

  const HostIndex& hosts_;
  const Racks& racks_;
  std::vector<Finding> findings_;
};

/// A host a little under its limit does not stand out from the fleet, so no comparison has named it.
void name_culprits(const Culprits& culprits, const HostIndex& hosts, Findings& found) {
  for (const Culprits::Found& culprit : culprits.found()) {
    if (!culprit.sure) continue;
    Strings partners;
    for (const HostId partner : culprit.partners) partners.push_back(hosts.name_of(partner));
    found.add_suspect(suspicion(
        Test(culprit.subject).is(Scope::rdma) ? FindingKind::suspect_rail : FindingKind::suspect_host,
        Location::of_port(hosts.name_of(culprit.end.host), culprit.end.port),
        tr("in {} it missed its limit with every partner, and they passed with others: {}", culprit.subject,
           join_some(partners, 5)),
        partners.size() > 2 ? Confidence::high : Confidence::medium, false));
  }
  // What could not tell two hosts apart is settled now.
  found.drop([&](const Finding& finding) {
    const auto is_explained = [&](const Evidence& evidence) { return !culprits.of(evidence).empty(); };
    return finding.where.kind == Location::Kind::link && finding.confidence == Confidence::low &&
           !finding.evidence.empty() && std::ranges::all_of(finding.evidence, is_explained);
  });
}

}  // namespace

Diagnosis find_faults(const Judgement& judgement, Findings found) {
  const Culprits culprits(judgement, found);
  name_culprits(culprits, judgement.host_index, found);
  FaultFinder finder(judgement, found.all());
  add_misses(judgement, found.fabric, culprits, finder.faults);
  finder.add_findings();
  Diagnosis diagnosis = finder.finish();
  diagnosis.fabric = static_cast<const FabricFigures&>(found.fabric);
  return diagnosis;
}

}  // namespace shakedown
