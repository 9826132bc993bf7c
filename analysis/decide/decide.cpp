#include "analysis/decide/assess.h"
#include "analysis/decide/scope.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

void enter_faults(const Diagnosis& diagnosis, HostLedger& ledger) {
  for (const Fault& fault : diagnosis.faults) {
    ledger.worsen_cluster(fault.verdict);
    for (const Hold& hold : fault.holds) {
      const Action action =
          hold.host == ledger.nameless() ? fault.action : fault.action_for(ledger.name_of(hold.host));
      ledger.charge(hold.host, {hold.status, action, hold.reason, hold.area, true});
    }
  }
}

void charge_unproven(const GroupRef& ref, const std::set<std::pair<CaseKey, HostId>>& proven,
                     HostLedger& ledger) {
  // A case that was skipped as a whole is a gap for every host of its run.
  const bool of_all = ref.group().hosts.empty() && ref.result->run->cluster;
  const std::vector<HostId> hosts =
      ledger.ids_of(of_all ? hosts_named_by(*ref.result->run) : *ref.group().hosts);
  const bool has_left_out = std::ranges::any_of(hosts, [&](HostId host) { return ledger.is_left_out(host); });
  const Action action = ref.group().hosts.size() > 1 && ref.verdict().action > Action::configure
                            ? Action::retest
                            : ref.verdict().action;
  const Message reason = describe_outcome(ref, "");
  for (const HostId host : hosts) {
    if (!has_left_out || !proven.contains({ref.measurement().key(), host}))
      ledger.charge(host, {Verdict::incomplete, action, reason, ref.result->area()});
  }
}

/// A result that was skipped or cannot be trusted shows no fault, and leaves its hosts unproven.
void enter_results(const Judgement& judgement, const Diagnosis& diagnosis, HostLedger& ledger) {
  std::vector<GroupRef> unproven;
  std::set<std::pair<CaseKey, HostId>> proven;
  for (const Result& result : judgement.results) {
    const Area area = result.area();
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupRef ref{&result, index};
      const Status status = ref.verdict().status;
      if (!ref.good()) {
        if (diagnosis.fault_of(ref.group()) == nullptr && (status != Status::skip || !result.dispensable))
          unproven.push_back(ref);
        continue;
      }
      for (const HostId host : ledger.ids_of(ref.group().hosts)) {
        ledger.credit(host, area, status);
        if (!judgement.without.empty() && ref.group().hosts.size() > 1)
          proven.emplace(ref.measurement().key(), host);
      }
    }
  }
  for (const GroupRef& ref : unproven) charge_unproven(ref, proven, ledger);
}

/// A gap in a run is one for its hosts. What names no host may be about any.
void enter_gaps(const Judgement& judgement, HostLedger& ledger) {
  std::map<const Run*, Strings> hosts_of;
  for (const Gap& gap : judgement.gaps) {
    const auto [entry, added] = hosts_of.try_emplace(gap.run);
    if (added && gap.run != nullptr) entry->second = hosts_named_by(*gap.run);
    for (const HostId host : ledger.ids_of(gap.hosts.empty() ? entry->second : gap.hosts)) {
      if (host == ledger.nameless() || gap.run == nullptr ||
          !gap.run->retested.contains(ledger.name_of(host)))
        ledger.charge(host, {.reason = gap.text});
    }
  }
}

Strings hosts_to_exclude(const Diagnosis& diagnosis, const HostLedger& ledger) {
  std::set<std::string> hosts;
  for (const Fault& fault : diagnosis.faults) {
    if (fault.where.kind <= Location::Kind::rack)
      hosts.insert(fault.where.hosts.begin(), fault.where.hosts.end());
    for (const Hold& hold : fault.holds) {
      if (hold.status == Verdict::fail && hold.host != ledger.nameless())
        hosts.insert(ledger.name_of(hold.host));
    }
  }
  return {hosts.begin(), hosts.end()};
}

}  // namespace

Decision decide(const Judgement& judgement, const Diagnosis& diagnosis, const JudgeOptions& options) {
  Decision decision;
  for (const Gap& gap : judgement.gaps) decision.missing.push_back(gap.text);
  HostLedger ledger(judgement.host_index);
  enter_faults(diagnosis, ledger);
  decision.exclude = hosts_to_exclude(diagnosis, ledger);
  enter_results(judgement, diagnosis, ledger);
  enter_requirements(judgement, options, ledger, decision);
  enter_gaps(judgement, ledger);

  decision.hosts = ledger.verdicts();
  decision.verdict = ledger.worst();
  // What is left of these is about the hosts that were left out.
  if (decision.verdict == Verdict::pass) decision.missing.clear();
  if (!judgement.without.empty() && decision.verdict != Verdict::fail) return decision;
  for (const Run& run : judgement.inputs->runs) {
    for (const Message& failure : run.failures)
      decision.failures.push_back(tr("{}: {}", run.source, failure));
  }
  return decision;
}

}  // namespace shakedown
