// Which faults a retest closes, and what else of the earlier runs it takes the place of.
#include "analysis/retest/retests.h"

#include "analysis/retest/later_results.h"

namespace shakedown {
namespace {

/// What becomes of one earlier group.
struct Fate {
  /// Some fault that it shows is still open.
  bool is_needed = false;
  /// The hosts whose faults it showed, and which are closed.
  Strings cleared;
  /// What keeps an open fault's place and evidence from shifting as other results come in.
  Strings culprits;
  double peer_mark = unknown;
  Message lack;
};

class FaultCloser {
 public:
  FaultCloser(const std::vector<Result>& retest, const Report& before)
      : before_(before), later_(retest, before) {
    for (const Fault& fault : before.faults) {
      std::map<CaseKey, std::vector<Evidence>> by_case;
      for (const Evidence& evidence : fault.evidence)
        by_case[evidence.measurement().key()].push_back(evidence);
      for (const auto& [key, evidence] : by_case) consider(fault, evidence);
    }
    for (const GroupRef& ref : before.group_refs()) {
      const auto is_retested = [&](const std::string& host) { return later_.has_host(host); };
      if (std::ranges::none_of(ref.group().hosts, is_retested) || fates_.contains(&ref.group())) continue;
      Message lack;
      const bool served_a_search = ref.measurement().diagnostic && ref.good();
      if (served_a_search || later_.meet({{ref}, nullptr, before.inputs->wiring.best()}, ref, lack)) {
        fates_[&ref.group()] = {};
      } else if (!ref.good()) {
        fates_[&ref.group()] = {.is_needed = true, .lack = lack};
      }
    }
  }

  /// What a run says outside its results.
  void close_notes(Run& run) const {
    // A host whose only result goes must still be asked for one.
    if (!run.cluster) run.hosts = hosts_named_by(run);
    close_errors(run);
    const auto answers = [&](const std::string& host) { return later_.has_run(host, run); };
    if (std::erase_if(run.lost_hosts, answers) > 0 && run.lost_hosts.empty()) run.failures.clear();
    std::erase_if(run.absences, [&](const Absence& absence) { return answers(absence.host); });
    close_gaps(run);
    close_hang(run);
  }

  void close_results(Run& run) const {
    const bool had_results = !run.measurements.empty();
    for (Measurement& measurement : run.measurements) apply_to(run, measurement);
    std::erase_if(run.measurements,
                  [](const Measurement& measurement) { return measurement.groups.empty(); });
    if (had_results && run.measurements.empty()) {
      run.errors.clear();
      run.short_of_adapters.clear();
    }
  }

 private:
  /// For a launch that died before it said where it ran.
  [[nodiscard]] bool is_repeated(const Fault& fault, const GroupRef& ref) const {
    if (!ref.group().hosts.empty() || !ref.group().points.empty() || !fault.where.is_in_a_host())
      return false;
    const std::string& host = fault.where.hosts[0];
    const Test& test = ref.measurement().test;
    const auto is_alike = [&](const GroupRef& later) {
      return later.good() && (later.measurement().test == test || test.is(Role::unnamed));
    };
    const auto is_tried = [&](const ErrorSighting& seen) {
      return later_.has_tried(host, *ref.result->run, seen);
    };
    return later_.has_run(host, *ref.result->run, is_alike) &&
           std::ranges::all_of(ref.group().errors, is_tried);
  }

  /// A fault's evidence in one case goes all at once. What was left of it could point at another part.
  void consider(const Fault& fault, const std::vector<Evidence>& evidence) {
    bool closed = true;
    Message lack;
    std::vector<double> marks;
    for (const Evidence& one : evidence) {
      const RetestCondition condition(one, &fault, before_.inputs->wiring.best());
      closed = closed && (later_.meet(condition, one, lack) || is_repeated(fault, one));
      marks.push_back(condition.peer_mark());
    }
    for (std::size_t index = 0; index < evidence.size(); ++index) {
      Fate& fate = fates_[&evidence[index].group()];
      if (closed) {
        if (fault.where.is_in_a_host()) fate.cleared.push_back(fault.where.hosts[0]);
        continue;
      }
      fate.is_needed = true;
      fate.peer_mark = std::fmax(fate.peer_mark, marks[index]);
      fate.lack = lack;
      if (fault.where.is_in_a_host() && fault.action == Action::repair &&
          later_.has_host(fault.where.hosts[0]))
        fate.culprits.push_back(fault.where.hosts[0]);
    }
  }

  void apply_to(Run& run, Measurement& measurement) const {
    std::vector<Group> kept;
    measurement.uncleared = {};
    for (const Group& group : measurement.groups) {
      const auto found = fates_.find(&group);
      if (found == fates_.end()) {
        kept.push_back(group);
        continue;
      }
      const Fate& fate = found->second;
      if (!fate.is_needed) {
        run.superseded = true;
        const auto is_closed = [&](const Finding& finding) {
          return finding.where.is_in_a_host() && has(fate.cleared, finding.where.hosts[0]);
        };
        if (!fate.cleared.empty()) std::erase_if(run.findings, is_closed);
        continue;
      }
      Group& open = kept.emplace_back(group);
      if (fate.peer_mark > 0) open.peer_mark = static_cast<float>(fate.peer_mark);
      if (open.culprits.empty() && open.hosts.size() > 1) open.culprits = fate.culprits;
      if (open.culprits.size() > fate.cleared.size())
        std::erase_if(open.culprits.edit(), [&](const std::string& host) { return has(fate.cleared, host); });
      if (measurement.uncleared.empty()) measurement.uncleared = fate.lack;
    }
    measurement.groups = std::move(kept);
  }

  /// A hang is over once every host that it holds has passed a collective.
  void close_hang(Run& run) const {
    const auto is_cleared = [&](const std::string& host) {
      return later_.has_run(host, run, [](const GroupRef& later) {
        return later.good() && later.measurement().test.is(Scope::collective);
      });
    };
    if (run.tool != Tool::job) return;
    for (const Finding& finding : before_.findings) {
      if (finding.kind != FindingKind::hung_job) continue;
      const Strings held = finding.blocks_pass.value_or(Strings{});
      if (held.empty() || !std::ranges::all_of(held, is_cleared)) return;
    }
    run.progress = {};
  }

  void close_errors(Run& run) const {
    std::erase_if(run.errors, [&](const ErrorSighting& seen) {
      const auto has_tried = [&](const std::string& host) { return later_.has_tried(host, run, seen); };
      return seen.host.empty() ? !run.hosts.empty() && std::ranges::all_of(run.hosts, has_tried)
                               : has_tried(seen.host);
    });
  }

  /// Those of a job that died, of a run that never ended, and of a stage that left no results.
  void close_gaps(Run& run) const {
    const auto has_run_again = [&](const std::string& host) {
      return later_.has_run(host, run, [&](const GroupRef& later) {
        const Run& again = *later.result->run;
        if (run.tool == Tool::log) return later.measurement().test.has_peers();
        // Several stages run the same program, so in a run folder only the stage itself will do.
        if (run.tool == Tool::accept)
          return again.ended && (again.retest_of.empty() ? again.program() : again.stage()) == run.own_name;
        return again.ended && again.program() == run.program() &&
               (again.retest_of.empty() || again.stage() == run.stage()) && is_as_heavy(again, run);
      });
    };
    if (run.tool == Tool::log && run.errors.empty() && !run.hosts.empty() &&
        std::ranges::all_of(run.hosts, has_run_again))
      run.gaps.clear();
    if (run.gaps.size() != 1 || (run.ended && run.tool != Tool::accept)) return;
    Strings hosts = hosts_named_by(run);
    if (hosts.empty()) std::ranges::transform(before_.hosts, std::back_inserter(hosts), &HostVerdict::name);
    for (const std::string& host : hosts)
      if (has_run_again(host)) run.retested.insert(host);
    if (run.retested.size() < hosts.size()) return;
    run.gaps.clear();
    if (run.tool == Tool::accept) run.errors.clear();
  }

  const Report& before_;
  LaterResults later_;
  std::map<const Group*, Fate> fates_;
};

}  // namespace

void close_faults(const std::vector<Result>& retest, std::vector<Run>& earlier, const Report& before) {
  const FaultCloser closer(retest, before);
  // Some of the later results lie among the earlier runs, so no result goes until all have been read.
  for (Run& run : earlier) closer.close_notes(run);
  for (Run& run : earlier) closer.close_results(run);
}

}  // namespace shakedown
