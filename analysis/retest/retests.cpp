// A retest supersedes its hosts' earlier results, case by case and with any partner.

#include "analysis/retest/retests.h"

#include "analysis/decide/host_ledger.h"

namespace shakedown {
namespace {

using AtFault = std::map<const Group*, Strings>;

/// What a retest measured of each host.
class Retest {
 public:
  Retest(const std::vector<Run>& runs, const Report& before) : demands_(demands_of(before)) {
    for (const HostVerdict& host : before.hosts)
      if (host.status == Verdict::fail) failing_.insert(host.name);
    for (const Finding& finding : before.findings) {
      if (finding.kind == FindingKind::suspect_host && finding.blocks_pass)
        failing_.insert(finding.sides[0][0]);
    }
    for (const Run& run : runs) {
      for (const Measurement& measurement : run.measurements) {
        for (const Group& group : measurement.groups)
          if (group.health == Health::sound || group.health == Health::failed) add(run, measurement, group);
      }
    }
  }

  [[nodiscard]] bool has_measured(const std::string& host) const { return programs_.contains(host); }
  [[nodiscard]] bool has_run(const std::string& host, const std::string& program) const {
    return has_measured(host) && programs_.at(host).contains(program);
  }

  /// Whether the host has done again what an error of that kind could have spoilt.
  [[nodiscard]] bool has_tried(const std::string& host, KnownError::Blames blames) const {
    if (blames == KnownError::Blames::host) return has_measured(host);
    return (blames == KnownError::Blames::path ? networked_ : communicated_).contains(host);
  }

  [[nodiscard]] bool supersedes(const Run& run, const Measurement& measurement, const Group& group,
                                std::size_t end) const {
    // An item's own test stands for its failure to run, and a narrowing round runs only for a suspect.
    const bool whole = measurement.test.name() == measurement.item || measurement.diagnostic;
    const auto found = entries_.find({whole ? broad_key(measurement) : key(measurement, measurement.variant),
                                      run.real_hardware(), group.hosts[end]});
    if (found == entries_.end() || whole) return found != entries_.end();
    const Strings parts = parts_of(measurement, group, end);
    std::set<std::string> lacking(parts.begin(), parts.end());
    for (const Entry& entry : found->second) {
      if (!lack_of(entry, run, group, end).empty()) continue;
      for (const std::string& part : entry.parts) lacking.erase(part);
      if (lacking.empty()) return true;
    }
    return false;
  }

  /// Why its run of the same case on that host does not supersede the group. Empty if it has none, or if it
  /// does.
  [[nodiscard]] Message lack_for(const Run& run, const Measurement& measurement, const Group& group,
                                 std::size_t end) const {
    const auto found =
        entries_.find({key(measurement, measurement.variant), run.real_hardware(), group.hosts[end]});
    if (found == entries_.end() || supersedes(run, measurement, group, end)) return "";
    return lack_of(found->second.at(0), run, group, end);
  }

  /// For a launch that died before it said where it ran.
  [[nodiscard]] bool has_repeated(const std::string& host, const Measurement& measurement,
                                  const Group& group) const {
    return (tests_.contains({measurement.test, host}) || measurement.test.is(Role::unnamed)) &&
           has_tried(host, KnownError::Blames::job) &&
           std::ranges::all_of(
               group.errors, [&](const ErrorSighting& seen) { return has_tried(host, seen.error->blames); });
  }

  /// Whether it met only hosts that had failed or were suspect. What it did earlier with others is then still
  /// the better evidence of it.
  [[nodiscard]] bool only_helped(const Measurement& measurement, const std::string& host) const {
    return !unhampered_.contains({measurement.test, host});
  }

 private:
  struct Entry {
    const Run* run;
    const Measurement* measurement;
    const Group* group;
    std::size_t end;
    Strings parts;
  };

  [[nodiscard]] Message lack_of(const Entry& entry, const Run& run, const Group& group,
                                std::size_t end) const {
    const auto demand = demands_.find(&group);
    if (demand == demands_.end()) return "";
    // With one GPU on each host, these logs name it by its address.
    const bool both_name_it = run.tool == Tool::nccl_tests && entry.run->tool == run.tool &&
                              end < group.endpoints.size() && entry.end < entry.group->endpoints.size();
    if (both_name_it && group.endpoints[end] != entry.group->endpoints[entry.end])
      return tr("used another GPU");
    return demand->second.lack_of(*entry.run, *entry.measurement, *entry.group);
  }

  /// A log that does not show the variant ran with NCCL's default.
  static CaseKey key(const Measurement& measurement, const std::string& variant) {
    CaseKey own = measurement.key();
    own.variant = variant == "pxn_on" ? "" : variant;
    return own;
  }

  static CaseKey broad_key(const Measurement& measurement) {
    return {measurement.item.empty() ? measurement.test : Test(),
            {},
            "any",
            measurement.item,
            measurement.shape.nodes > 1 ? "between nodes" : ""};
  }

  /// One GPU, port or direction does not speak for another.
  static Strings parts_of(const Measurement& measurement, const Group& group, std::size_t end) {
    if (measurement.test.is(Scope::rdma))
      return {fmt::format("{} {}", end, end < group.endpoints.size() ? group.endpoints[end] : "")};
    const bool of_a_job = measurement.variant == workload_variant;
    const bool side_by_side = of_a_job || measurement.variant.starts_with(split_variant);
    if (!measurement.test.is(Scope::node) && !side_by_side) return {};
    Strings parts = group.gpus.empty() && !side_by_side ? *group.endpoints : Strings{};
    for (const int gpu : group.gpus) parts.push_back(fmt::format("GPU {}", gpu));
    // Nor does a lighter load speak for a heavier one.
    if (side_by_side) parts.push_back(fmt::format("{} groups", measurement.sharers));
    if (of_a_job && !group.points.empty()) parts.push_back(format_size(group.points[0].bytes));
    return parts;
  }

  void add(const Run& run, const Measurement& measurement, const Group& group) {
    Strings variants = measurement.also_covers;
    variants.push_back(measurement.variant);
    for (std::size_t end = 0; end < group.hosts.size() && !measurement.diagnostic; ++end) {
      const std::string& host = group.hosts[end];
      programs_[host].insert(run.program());
      const auto hampers = [&](const std::string& other) {
        return other != host && failing_.contains(other);
      };
      if (std::ranges::none_of(group.hosts, hampers)) unhampered_.emplace(measurement.test, host);
      tests_.emplace(measurement.test, host);
      const bool rdma = measurement.test.is(Scope::rdma);
      if (rdma || measurement.test.is(Scope::collective)) communicated_.insert(host);
      if (rdma || measurement.shape.nodes > 1) networked_.insert(host);
      entries_[{broad_key(measurement), run.real_hardware(), host}];
      for (const std::string& variant : variants) {
        entries_[{key(measurement, variant), run.real_hardware(), host}].push_back(
            {&run, &measurement, &group, end, parts_of(measurement, group, end)});
      }
    }
  }

  std::map<const Group*, RetestCondition> demands_;
  std::map<std::tuple<CaseKey, bool, std::string>, std::vector<Entry>> entries_;
  std::set<std::pair<Test, std::string>> tests_;
  std::set<std::string> communicated_;
  std::set<std::string> networked_;
  std::map<std::string, std::set<std::string>> programs_;
  std::set<std::string> failing_;
  std::set<std::pair<Test, std::string>> unhampered_;
};

/// Notes the hosts for which it has superseded every group.
void note_retested(const Run& run, Measurement& measurement, const Retest& retest) {
  std::set<std::string> retested;
  std::set<std::string> in_part;
  for (const Group& group : measurement.groups) {
    for (std::size_t end = 0; end < group.hosts.size(); ++end)
      (retest.supersedes(run, measurement, group, end) ? retested : in_part).insert(group.hosts[end]);
  }
  for (const std::string& host : retested)
    if (!in_part.contains(host)) measurement.retested.insert(host);
}

/// A group goes once all that it may be the fault of have been retested, or all its hosts if it passed.
void supersede(Run& run, Measurement& measurement, const Retest& retest, const AtFault& at_fault) {
  note_retested(run, measurement, retest);
  std::vector<Group> kept;
  Message uncleared;
  for (const Group& group : measurement.groups) {
    const auto found = at_fault.find(&group);
    const Strings& owing = found != at_fault.end() ? found->second : *group.hosts;
    const auto is_retested = [&](const std::string& host) {
      if (group.hosts.empty()) return group.points.empty() && retest.has_repeated(host, measurement, group);
      const auto end = static_cast<std::size_t>(std::ranges::find(group.hosts, host) - group.hosts.begin());
      if (found == at_fault.end() && group.health == Health::sound && retest.only_helped(measurement, host))
        return false;
      return measurement.retested.contains(host) ||
             (end < group.hosts.size() && retest.supersedes(run, measurement, group, end));
    };
    if (!owing.empty() && std::ranges::all_of(owing, is_retested)) continue;
    kept.push_back(group);
    for (std::size_t end = 0; end < group.hosts.size() && uncleared.empty(); ++end)
      if (has(owing, group.hosts[end])) uncleared = retest.lack_for(run, measurement, group, end);
  }
  measurement.uncleared = uncleared;
  run.superseded = run.superseded || kept.size() < measurement.groups.size();
  measurement.groups = std::move(kept);
}

void supersede(Run& run, const Retest& retest, const AtFault& at_fault, const Strings& all_hosts) {
  // A host whose only result goes must still be asked for one.
  if (!run.cluster) run.hosts = hosts_named_by(run);
  const bool had_results = !run.measurements.empty();
  for (Measurement& measurement : run.measurements) supersede(run, measurement, retest, at_fault);
  std::erase_if(run.measurements, [](const Measurement& measurement) { return measurement.groups.empty(); });

  const auto all_have_tried = [&](KnownError::Blames blames) {
    return !run.hosts.empty() && std::ranges::all_of(run.hosts, [&](const std::string& host) {
      return retest.has_tried(host, blames);
    });
  };
  std::erase_if(run.errors, [&](const ErrorSighting& seen) {
    if (had_results && run.measurements.empty() && (seen.host.empty() || retest.has_measured(seen.host)))
      return true;
    return seen.host.empty() ? all_have_tried(seen.error->blames)
                             : retest.has_tried(seen.host, seen.error->blames);
  });
  if (run.tool == Tool::log && run.errors.empty() && all_have_tried(KnownError::Blames::job))
    run.gaps.clear();
  const bool lost_some =
      std::erase_if(run.lost_hosts, [&](const std::string& host) { return retest.has_measured(host); }) > 0;
  if (lost_some && run.lost_hosts.empty()) run.failures.clear();
  if (!run.ended && run.gaps.size() == 1) {
    for (const Host& host : run.cluster->hosts)
      if (retest.has_run(host.name, run.program())) run.retested.insert(host.name);
    if (run.retested.size() == run.cluster->hosts.size()) run.gaps.clear();
  } else if (run.tool == Tool::accept && std::ranges::all_of(all_hosts, [&](const std::string& host) {
               return retest.has_run(host, run.own_name);
             })) {
    run.gaps.clear();
    run.errors.clear();
  }
}

/// With no limit, a suspect's slow results pass, and so are no one's fault yet.
AtFault with_suspects(const Report& report) {
  AtFault at_fault = report.at_fault;
  std::set<std::string> suspects;
  for (const Finding& finding : report.findings)
    if (finding.kind == FindingKind::suspect_host) suspects.insert(finding.sides[0][0]);
  for (const GroupRef& ref : report.group_refs()) {
    if (ref.verdict().status != Status::evidence) continue;
    for (const std::string& host : ref.group().hosts)
      if (suspects.contains(host)) at_fault[&ref.group()].push_back(host);
  }
  return at_fault;
}

}  // namespace

void supersede_with(const std::vector<Run>& retest_runs, std::vector<Run>& earlier, const Report& before) {
  Strings all_hosts;
  for (const HostVerdict& host : before.hosts) all_hosts.push_back(host.name);
  const Retest retest(retest_runs, before);
  const AtFault at_fault = with_suspects(before);
  for (Run& run : earlier) supersede(run, retest, at_fault, all_hosts);
}

}  // namespace shakedown
