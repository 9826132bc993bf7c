#include "analysis/decide/assess.h"
#include "analysis/decide/culprits.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

class OutcomeBook {
 public:
  OutcomeBook(Report& report, HostLedger& ledger)
      : report_(report), ledger_(ledger), culprits_(report, ledger) {}

  void enter(const GroupRef& ref) {
    const Result& result = *ref.result;
    const GroupVerdict& verdict = ref.verdict();
    if (verdict.status == Status::skip && result.dispensable) return;
    const std::vector<HostId> left_out = left_out_of(ref);
    if (verdict.status == Status::fail && left_out.empty()) ledger_.fail_cluster();
    if (!ref.good() && left_out.empty()) ledger_.hold_cluster();
    area_ = result.area();
    // A case that was skipped as a whole is a gap for every host of its run.
    if (ref.group().hosts.empty() && result.run->cluster) {
      return ledger_.charge(hosts_named_by(*result.run), charge_of(ref, verdict.action, std::nullopt));
    }
    if (ref.good()) {
      for (const HostId host : ledger_.ids_of(ref.group().hosts)) ledger_.credit(host, area_, verdict.status);
      return;
    }
    const std::vector<End> ends = ends_of(ref, ledger_);
    const bool shared = ends.size() > 1 || ref.group().hosts.empty();
    const std::vector<HostId> culprits = shared ? culprits_.of(ref) : std::vector<HostId>{};
    Strings& at_fault = report_.at_fault[&ref.group()] = culprits.empty() ? *ref.group().hosts : Strings{};
    for (const HostId culprit : culprits) at_fault.push_back(ledger_.name_of(culprit));
    if (!culprits.empty()) return enter_explained(ref, ends, culprits);
    // Wrong data may have come from any of them, so leaving one out clears no other.
    if (!left_out.empty() && ref.group().trouble != FailureKind::wrong_data)
      return enter_explained(ref, ends, left_out);
    if (const FabricFault* fault =
            ref.fell_short() && !verdict.unreachable ? report_.fault_behind(ref) : nullptr)
      return enter_behind(ref, ends, *fault);
    for (const End& end : ends)
      enter_unexplained(ref, end, ends.size() > 1 || result.measurement->shape.nodes > 1);
  }

  [[nodiscard]] const Culprits& culprits() const { return culprits_; }

 private:
  [[nodiscard]] std::vector<HostId> left_out_of(const GroupRef& ref) const {
    if (ref.good()) return {};
    std::vector<HostId> hosts = ledger_.ids_of(ref.group().hosts);
    std::erase_if(hosts, [&](HostId host) { return !ledger_.is_left_out(host); });
    return hosts;
  }

  void charge_unless_retested(const GroupRef& ref, HostId host, const HostLedger::Charge& charge) {
    if (host == ledger_.nameless() || !ref.measurement().retested.contains(ledger_.name_of(host)))
      ledger_.charge(host, charge);
  }

  /// "allreduce 2x8 with n4 is 200.00 GB/s: 54.5% below 440.00 GB/s".
  [[nodiscard]] Message describe(const GroupRef& ref, std::optional<HostId> host) const {
    const Measurement& measurement = ref.measurement();
    const Group& group = ref.group();
    Message text = ref.result->gated ? ref.result->subject() : ref.result->case_name();
    if (group.hosts.size() <= 1 && !group.endpoints.empty() && measurement.device.empty())
      text = tr("{} on {}", text, Message::stored(group.endpoints[0]));
    if (host && group.hosts.size() == 2 && group.hosts[0] != group.hosts[1] && group.culprits.empty() &&
        ref.fell_short()) {
      text = tr("{} with {}", text, group.hosts[ledger_.id_of(group.hosts[0]) == *host ? 1 : 0]);
    }
    const double value = ref.verdict().value;
    if (group.health == Health::sound && std::isfinite(value) &&
        measurement.test->sense != BetterDirection::none) {
      text = tr("{} is {}", text, format_quantity(value, ref.result->unit()));
    }
    const auto cause = std::ranges::find_if(group.errors, [](const ErrorSighting& seen) {
      return seen.error->blames != KnownError::Blames::peer && !seen.error->survivable;
    });
    return tr("{}: {}", text, cause != group.errors.end() ? cause->error->meaning : ref.verdict().reason);
  }

  [[nodiscard]] HostLedger::Charge charge_of(const GroupRef& ref, Action action,
                                             std::optional<HostId> host) const {
    return {ref.verdict().status == Status::fail ? Verdict::fail : Verdict::incomplete, action,
            describe(ref, host), area_};
  }

  void enter_explained(const GroupRef& ref, const std::vector<End>& ends,
                       const std::vector<HostId>& culprits) {
    Strings names;
    const bool recorded = !ref.group().culprits.empty();
    for (const HostId culprit : culprits) {
      names.push_back(ledger_.name_of(culprit));
      const bool sure = recorded || std::ranges::any_of(ends, [&](const End& end) {
                          return end.host == culprit && culprits_.is_sure(end);
                        });
      Action action = ref.verdict().action;
      // A crash with one partner is a reason to retest. With each of several sound ones, it is a fault.
      if (sure && !recorded && ref.group().health == Health::failed && action == Action::retest)
        action = Action::repair;
      charge_unless_retested(
          ref, culprit, charge_of(ref, sure || action != Action::repair ? action : Action::retest, culprit));
    }
    const Message spoilt =
        ledger_.is_left_out(culprits[0])
            ? tr("{} ran only with {}, which is left out", ref.result->subject(), short_host_list(names))
            : tr("{} ran only with {}, which is at fault", ref.result->subject(), short_host_list(names));
    for (const End& end : ends) {
      if (end.host == ledger_.nameless() || has(culprits, end.host)) continue;
      if (culprits_.did_well(ref, end) || culprits_.pairs_speak_for(ref, end, culprits)) continue;
      charge_unless_retested(ref, end.host, {Verdict::incomplete, Action::retest, spoilt, area_});
    }
  }

  void enter_behind(const GroupRef& ref, const std::vector<End>& ends, const FabricFault& fault) {
    const Message spoilt = tr("{} fell short through {}", ref.result->subject(), fault.name);
    for (const End& end : ends) {
      const bool cleared = culprits_.did_well(ref, end) || culprits_.did_well_in_pairs(ref, end);
      if (!cleared || fault.hosts.contains(ledger_.name_of(end.host)))
        charge_unless_retested(ref, end.host, {Verdict::incomplete, Action::retest, spoilt, area_});
    }
  }

  void enter_unexplained(const GroupRef& ref, const End& end, bool with_others) {
    HostLedger::Charge charge = charge_of(ref, ref.verdict().action, end.host);
    // No one is sent for repair on a fault that may be another's.
    if (with_others && charge.action > Action::configure) charge.action = Action::retest;
    const auto ends_the_job = [](const ErrorSighting& seen) {
      return seen.error->blames == KnownError::Blames::job && !seen.error->survivable;
    };
    if (std::ranges::any_of(ref.group().errors, ends_the_job) &&
        ref.group().trouble != FailureKind::wrong_data) {
      charge.status = Verdict::incomplete;
    } else if (with_others && ref.fell_short() && ref.group().hosts.size() == 2 &&
               culprits_.did_well(ref, end)) {
      charge.status = Verdict::incomplete;
      charge.reason += tr(". It did well with others, so the fault may be its partner's or the link's");
    } else if (ref.fell_short() && culprits_.partner_is_doubted(ref, end)) {
      charge.status = Verdict::incomplete;
      charge.reason += tr(". Its partner fell short with a sound host too");
    }
    charge_unless_retested(ref, end.host, charge);
  }

  Report& report_;
  HostLedger& ledger_;
  Culprits culprits_;
  Area area_ = Area::nodes;
};

/// A host a little under its limit does not stand out from the fleet, so no comparison has named it.
void name_culprits(Report& report, const Culprits& culprits, const HostLedger& ledger) {
  std::set<std::string> named;
  for (const Culprits::Found& found : culprits.found()) {
    if (!found.sure) continue;
    Strings partners;
    for (const HostId partner : found.partners) partners.push_back(ledger.name_of(partner));
    const std::string& host = ledger.name_of(found.end.host);
    const bool of_a_port = Test(found.subject).is(Scope::rdma);
    named.insert(host);
    report.add_suspect({of_a_port ? FindingKind::suspect_rail : FindingKind::suspect_host,
                        found.end.port.empty() ? host : host + " " + found.end.port,
                        tr("in {} it missed its limit with every partner, and they passed with others: {}",
                           found.subject, join_some(partners, 5)),
                        partners.size() > 2 ? Confidence::high : Confidence::medium,
                        {{host}},
                        found.end.port});
  }
  // What could not tell two hosts apart is settled now.
  report.drop_findings([&](const Finding& finding) {
    return finding.confidence == Confidence::low && finding.sides.size() == 2 &&
           (named.contains(finding.sides[0][0]) || named.contains(finding.sides[1][0]));
  });
}

}  // namespace

void enter_outcomes(Report& report, HostLedger& ledger) {
  OutcomeBook book(report, ledger);
  for (const GroupRef& ref : report.group_refs()) book.enter(ref);
  name_culprits(report, book.culprits(), ledger);
}

}  // namespace shakedown
