// Whose fault it is that a group crashed or missed its limit.
#include "analysis/diagnose/blame/fault_list.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Verdict status_of(const GroupRef& ref) {
  return ref.verdict().status == Status::fail ? Verdict::fail : Verdict::incomplete;
}

class MissBlamer {
 public:
  MissBlamer(const Judgement& judgement, const FabricEvidence& fabric, const Culprits& culprits,
             FaultList& faults)
      : hosts_(judgement.host_index), fabric_(fabric), culprits_(culprits), faults_(faults) {}

  /// Blames those that a part explains, and keeps the others for `blame_the_rest`.
  void blame(const GroupRef& ref) {
    const Group& group = ref.group();
    if (group.hosts.empty() && ref.result->run->cluster) {
      OpenFault& fault =
          open(Location::named(Location::Kind::test, ref.result->subject()), ref, ref.verdict().action);
      for (const HostId host : hosts_.ids_of(hosts_named_by(*ref.result->run)))
        fault.hold(host, status_of(ref), describe_outcome(ref, ""), ref.result->area());
      return;
    }
    const std::vector<End> ends = ends_of(ref, hosts_);
    const std::vector<HostId> culprits =
        ends.size() > 1 || group.hosts.empty() ? culprits_.of(ref) : std::vector<HostId>{};
    if (!culprits.empty()) return blame_culprits(ref, ends, culprits);
    if (const auto paths = fabric_.paths_of(ref); !paths.empty() && !ref.verdict().unreachable)
      return blame_paths(ref, ends, paths);
    unexplained_[ref.measurement().key()].push_back(ref);
  }

  /// `measured` has the hosts that ran each case.
  void blame_the_rest(const std::map<CaseKey, std::set<HostId>>& measured) {
    constexpr std::size_t many_hosts = 4;
    for (const auto& [key, refs] : unexplained_) {
      std::set<std::string> failing;
      for (const GroupRef& ref : refs) failing.insert(ref.group().hosts.begin(), ref.group().hosts.end());
      const auto is_shared_by_most = [&, &all = measured.at(key), count = refs.size()](const GroupRef& ref) {
        const auto did_well = [&](const End& end) { return culprits_.did_well(ref, end); };
        return count > 1 && failing.size() >= many_hosts && 2 * failing.size() > all.size() &&
               std::ranges::none_of(ends_of(ref, hosts_), did_well);
      };
      for (const GroupRef& ref : refs) blame_all_its_hosts(ref, is_shared_by_most(ref));
    }
  }

 private:
  OpenFault& open(const Location& where, const GroupRef& ref, Action action, bool sure = true) {
    OpenFault& fault = faults_.add_evidence(where, {ref});
    const bool failed = status_of(ref) == Verdict::fail;
    fault.call_for(action, failed && action != Action::accept);
    const bool is_plain =
        failed && !ref.verdict().marginal && (where.is_a_part() || action != Action::retest);
    if (is_plain) fault.confidence = std::max(fault.confidence, sure ? Confidence::high : Confidence::medium);
    return fault;
  }

  [[nodiscard]] Message describe(const GroupRef& ref, HostId host) const {
    return describe_outcome(ref, host == hosts_.nameless() ? "" : hosts_.name_of(host));
  }

  /// The others have shown nothing in this group, and need another that speaks for them.
  void hold_partners(OpenFault& fault, const GroupRef& ref, const std::vector<End>& ends,
                     const std::vector<HostId>& culprits) const {
    Strings names;
    for (const HostId culprit : culprits) names.push_back(hosts_.name_of(culprit));
    const Message spoilt =
        hosts_.is_left_out(culprits[0])
            ? tr("{} ran only with {}, which is left out", ref.result->subject(), short_host_list(names))
            : tr("{} ran only with {}, which is at fault", ref.result->subject(), short_host_list(names));
    for (const End& end : ends) {
      if (end.host == hosts_.nameless() || has(culprits, end.host)) continue;
      if (!culprits_.did_well_without_them(ref, end) && !culprits_.pairs_speak_for(ref, end, culprits))
        fault.hold(end.host, Verdict::incomplete, spoilt, ref.result->area());
    }
  }

  void blame_culprits(const GroupRef& ref, const std::vector<End>& ends,
                      const std::vector<HostId>& culprits) {
    const bool recorded = !ref.group().culprits.empty();
    for (const HostId culprit : culprits) {
      const auto own = std::ranges::find(ends, culprit, &End::host);
      const End end = own != ends.end() ? *own : End{culprit};
      const bool sure = recorded || culprits_.is_sure(end);
      Action action = ref.verdict().action;
      // A crash with one partner is a reason to retest. With each of several sound ones, it is a fault.
      if (sure && !recorded && ref.group().health == Health::failed && action == Action::retest)
        action = Action::repair;
      if (!sure && action == Action::repair) action = Action::retest;
      // A setting that may slow NCCL is only a guess, beside a port that is known to.
      if (action == Action::configure && ref.group().health == Health::sound &&
          culprits_.has_a_broken_port(culprit))
        action = Action::repair;
      // A host that was lost takes all its ports with it.
      const bool whole = ref.group().trouble == FailureKind::lost;
      OpenFault& fault = open(part_measured(ref, whole ? End{culprit} : end, hosts_), ref, action, sure);
      fault.hold(culprit, status_of(ref), describe(ref, culprit), ref.result->area());
      if (culprit == culprits[0]) hold_partners(fault, ref, ends, culprits);
    }
  }

  void blame_paths(const GroupRef& ref, const std::vector<End>& ends,
                   const std::vector<const SlowPath*>& paths) {
    for (const End& end : ends) {
      const auto is_in_front = [&](const SlowPath* path) {
        return path->where.has_host(hosts_.name_of(end.host));
      };
      const auto own = std::ranges::find_if(paths, is_in_front);
      // Of two paths, the one that leaves far more is not needed to explain the miss.
      const bool is_behind = own != paths.end() && (*own)->left < (1 + paths[0]->left) / 2;
      const Location& where = (is_behind ? *own : paths[0])->where;
      OpenFault& fault = open(where, ref, Action::accept, false);
      if (is_behind || !(culprits_.did_well(ref, end) || culprits_.did_well_in_pairs(ref, end))) {
        fault.hold(end.host, Verdict::incomplete,
                   tr("{} fell short through {}", ref.result->subject(), where.text()), ref.result->area());
      }
    }
  }

  [[nodiscard]] Location locate(const GroupRef& ref, const std::vector<End>& ends, Action action,
                                bool common) const {
    using enum Location::Kind;
    const Measurement& measurement = ref.measurement();
    const Group& own = ref.group();
    if (ref.verdict().unreachable)
      return Location::named(test, tr("the target for {}", ref.result->subject()));
    if (own.hosts.empty()) return Location::named(test, ref.result->subject());
    if (common || (ends.size() > 1 && action == Action::configure)) {
      const Message what = !measurement.item.empty()      ? Message::stored(measurement.item)
                           : !own.errors.empty()          ? tr("the job")
                           : action == Action::configure  ? tr("the settings")
                           : measurement.shape.nodes == 1 ? tr("the collectives within each node")
                                                          : tr("the network");
      const std::string error = own.errors.empty() ? "" : own.errors[0].error->id;
      return Location::named(fleet, what + (" " + name_of(action) + " " + error), own.hosts, what);
    }
    return ends.size() == 1 ? part_measured(ref, ends[0], hosts_) : Location::among(own.hosts);
  }

  void blame_all_its_hosts(const GroupRef& ref, bool common) {
    const Group& group = ref.group();
    const std::vector<End> ends = ends_of(ref, hosts_);
    const bool with_others = ends.size() > 1 || ref.measurement().shape.nodes > 1;
    // No one is sent for repair on a fault that may be another's.
    const Action action =
        with_others && ref.verdict().action > Action::configure ? Action::retest : ref.verdict().action;
    OpenFault& fault = open(locate(ref, ends, action, common), ref, action);

    std::vector<HostId> left_out = hosts_.ids_of(group.hosts);
    // Wrong data may have come from any of them, so leaving one out clears no other.
    std::erase_if(left_out, [&](HostId host) {
      return !hosts_.is_left_out(host) || group.trouble == FailureKind::wrong_data;
    });
    if (!left_out.empty()) hold_partners(fault, ref, ends, left_out);
    const auto ends_the_job = [](const ErrorSighting& seen) {
      return seen.error->blames == KnownError::Blames::job && !seen.error->survivable;
    };
    for (const End& end : ends) {
      if (!left_out.empty() && !has(left_out, end.host)) continue;
      Verdict status = Verdict::incomplete;
      Message reason = describe(ref, end.host);
      if (std::ranges::any_of(group.errors, ends_the_job) && group.trouble != FailureKind::wrong_data) {
        reason = describe_outcome(ref, "");
      } else if (with_others && group.hosts.size() == 2 && culprits_.did_well(ref, end)) {
        reason += tr(". It did well with others, so the fault may be its partner's or the link's");
      } else if (culprits_.partner_is_doubted(ref, end)) {
        reason += tr(". Its partner fell short with a healthy host too");
      } else {
        status = status_of(ref);
      }
      fault.hold(end.host, status, reason, ref.result->area());
    }
  }

  const HostIndex& hosts_;
  const FabricEvidence& fabric_;
  const Culprits& culprits_;
  FaultList& faults_;
  std::map<CaseKey, std::vector<GroupRef>> unexplained_;
};

}  // namespace

void add_misses(const Judgement& judgement, const FabricEvidence& fabric, const Culprits& culprits,
                FaultList& faults) {
  MissBlamer blamer(judgement, fabric, culprits, faults);
  std::map<CaseKey, std::set<HostId>> measured;
  for (const GroupRef& ref : judgement.group_refs()) {
    if (ref.good() || (!ref.fell_short() && ref.group().culprits.empty())) continue;
    blamer.blame(ref);
    measured[ref.measurement().key()];
  }
  for (const Result& result : judgement.results) {
    const auto found = measured.find(result.measurement->key());
    if (found == measured.end()) continue;
    for (const Group& group : result.measurement->groups)
      for (const std::string& host : group.hosts) found->second.insert(judgement.host_index.id_of(host));
  }
  blamer.blame_the_rest(measured);
}

}  // namespace shakedown
