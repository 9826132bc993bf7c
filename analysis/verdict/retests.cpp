// A retest supersedes its hosts' earlier results, case by case and with any partner.

#include "analysis/verdict/assess.h"

namespace shakedown {
namespace {

/// What a retest measured of each host.
class Retest {
 public:
  /// `failing` are the hosts that had failed before it.
  Retest(const std::vector<Run>& runs, std::set<std::string> failing) : failing_(std::move(failing)) {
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

  [[nodiscard]] bool supersedes(const Run& run, const Measurement& measurement, const Group& group,
                                std::size_t end) const {
    // An item's own test stands for its failure to run, and a narrowing round runs only for a suspect.
    const bool whole = measurement.test.name() == measurement.item || measurement.diagnostic;
    const auto found = parts_.find({whole ? broad_key(measurement) : key(measurement, measurement.variant),
                                    run.real_hardware(), group.hosts[end]});
    if (found == parts_.end()) return false;
    return whole || std::ranges::all_of(parts_of(measurement, group, end), [&](const std::string& part) {
             return found->second.contains(part);
           });
  }

  /// Whether it met only such hosts. What it did earlier with others is then still the better evidence of it.
  [[nodiscard]] bool only_helped(const Measurement& measurement, const std::string& host) const {
    return !unhampered_.contains({measurement.test, host});
  }

 private:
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
      parts_[{broad_key(measurement), run.real_hardware(), host}];
      const Strings parts = parts_of(measurement, group, end);
      for (const std::string& variant : variants)
        parts_[{key(measurement, variant), run.real_hardware(), host}].insert(parts.begin(), parts.end());
    }
  }

  std::map<std::tuple<CaseKey, bool, std::string>, std::set<std::string>> parts_;
  std::map<std::string, std::set<std::string>> programs_;
  std::set<std::string> failing_;
  std::set<std::pair<Test, std::string>> unhampered_;
};

/// A group goes once all that it may be the fault of have been retested, or all its hosts if it passed.
void supersede(Run& run, Measurement& measurement, const Retest& retest,
               const std::map<const Group*, Strings>& at_fault) {
  std::set<std::string> retested;
  std::set<std::string> in_part;
  for (const Group& group : measurement.groups) {
    for (std::size_t end = 0; end < group.hosts.size(); ++end)
      (retest.supersedes(run, measurement, group, end) ? retested : in_part).insert(group.hosts[end]);
  }
  for (const std::string& host : retested)
    if (!in_part.contains(host)) measurement.retested.insert(host);
  std::vector<Group> kept;
  for (const Group& group : measurement.groups) {
    const auto found = at_fault.find(&group);
    const Strings& owing = found != at_fault.end() ? found->second : *group.hosts;
    const auto is_retested = [&](const std::string& host) {
      const auto end = static_cast<std::size_t>(std::ranges::find(group.hosts, host) - group.hosts.begin());
      if (found == at_fault.end() && group.health == Health::sound && retest.only_helped(measurement, host))
        return false;
      return measurement.retested.contains(host) ||
             (end < group.hosts.size() && retest.supersedes(run, measurement, group, end));
    };
    if (owing.empty() || !std::ranges::all_of(owing, is_retested)) kept.push_back(group);
  }
  run.superseded = run.superseded || kept.size() < measurement.groups.size();
  measurement.groups = std::move(kept);
}

void supersede(Run& run, const Retest& retest, const std::map<const Group*, Strings>& at_fault,
               const Strings& all_hosts) {
  // A host whose only result goes must still be asked for one.
  if (!run.cluster) run.hosts = hosts_named_by(run);
  const bool had_results = !run.measurements.empty();
  for (Measurement& measurement : run.measurements) supersede(run, measurement, retest, at_fault);
  std::erase_if(run.measurements, [](const Measurement& measurement) { return measurement.groups.empty(); });

  const auto is_back = [&](const std::string& host) { return retest.has_measured(host); };
  const bool all_back = !run.hosts.empty() && std::ranges::all_of(run.hosts, is_back);
  std::erase_if(run.errors, [&](const ErrorSighting& seen) {
    return seen.host.empty() ? all_back || (had_results && run.measurements.empty()) : is_back(seen.host);
  });
  const bool lost_some = std::erase_if(run.lost_hosts, is_back) > 0;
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
void charge_suspects(Report& report) {
  std::set<std::string> suspects;
  for (const Finding& finding : report.findings)
    if (finding.kind == FindingKind::suspect_host) suspects.insert(finding.sides[0][0]);
  for (const Trace& trace : report.traces()) {
    if (trace.verdict().status != Status::evidence) continue;
    for (const std::string& host : trace.group().hosts)
      if (suspects.contains(host)) report.at_fault[&trace.group()].push_back(host);
  }
}

/// By host, and by where it sits there.
using KnownParts = std::map<std::pair<std::string, std::string>, Component>;

std::string label_of(const Component& part) {
  if (part.identity.empty() || part.serial.empty()) return part.identity + part.serial;
  return fmt::format("{} ({})", part.serial, part.identity);
}

/// What one user could read and another could not is no swap.
void note_swaps(Messages& swaps, const Host& host, KnownParts& known) {
  for (const Component& part : components_of(host)) {
    const std::string place = part.kind == "gpu" ? "GPU " + part.address : part.name;
    Component& before = known[{host.name, place}];
    const auto differs = [&](std::string Component::*mark) {
      return !(before.*mark).empty() && !(part.*mark).empty() && before.*mark != part.*mark;
    };
    if (differs(&Component::identity) || differs(&Component::serial)) {
      swaps.push_back(tr("{} was {}, and is {}", place, label_of(before), label_of(part)));
      before = part;
    }
    for (const auto mark : {&Component::identity, &Component::serial})
      if ((before.*mark).empty()) before.*mark = part.*mark;
  }
}

/// `known` has the parts as they were last seen.
Attempt attempt_of(const std::vector<Run>& runs, KnownParts& known) {
  Attempt attempt;
  for (const Run& run : runs) {
    attempt.started_unix_time = std::fmin(attempt.started_unix_time, run.started_unix_time);
    for (const std::string& host : hosts_named_by(run)) attempt.hosts[host];
    if (!run.cluster) continue;
    for (const Host& host : run.cluster->hosts) note_swaps(attempt.hosts[host.name].swaps, host, known);
  }
  return attempt;
}

}  // namespace

void settle_retests(Inputs& inputs, JudgeOptions options) {
  if (std::ranges::all_of(inputs.runs, [](const Run& run) { return run.attempt == 0; })) return;
  options.without.clear();
  std::map<int, std::vector<Run>> by_attempt;
  for (Run& run : std::exchange(inputs.runs, {})) by_attempt[run.attempt].push_back(std::move(run));
  KnownParts known_parts;
  for (auto& [number, runs] : by_attempt) {
    if (!inputs.attempts.empty()) {
      Report before = assess(inputs, options);
      Strings all_hosts;
      std::set<std::string> failing;
      for (const HostVerdict& host : before.hosts) {
        if (host.status == ExitCode::fail) failing.insert(host.name);
        const auto found = inputs.attempts.back().hosts.find(all_hosts.emplace_back(host.name));
        if (found != inputs.attempts.back().hosts.end())
          found->second = {host.status, host.action, host.reasons, found->second.swaps};
      }
      charge_suspects(before);
      const Retest retest(runs, failing);
      for (Run& run : inputs.runs) supersede(run, retest, before.at_fault, all_hosts);
    }
    inputs.attempts.push_back(attempt_of(runs, known_parts));
    std::ranges::move(runs, std::back_inserter(inputs.runs));
  }
}

void enter_flakiness(Report& report, HostLedger& ledger) {
  const std::vector<Attempt>& attempts = report.inputs->attempts;
  if (attempts.size() < 3) return;
  for (const HostVerdict& now : ledger.verdicts()) {
    Strings story;
    for (const Attempt& attempt : attempts) {
      const auto found = attempt.hosts.find(now.name);
      if (found == attempt.hosts.end()) continue;
      if (!found->second.swaps.empty()) story.clear();
      const bool last = &attempt == &attempts.back();
      const ExitCode status = last ? now.status : found->second.status;
      // A failure that may have been its partner's tells nothing.
      const bool tells =
          status == ExitCode::pass ||
          (status == ExitCode::fail && (last ? now.action : found->second.action) >= Action::reboot);
      if (tells && (story.empty() || story.back() != name_of(status))) story.push_back(name_of(status));
    }
    if (story.size() < 3) continue;
    const Finding finding{
        .kind = FindingKind::flaky,
        .subject = now.name,
        .message = tr("it passes only sometimes ({}), and no part was changed", join(story)),
        .sides = {{now.name}},
        .action = Action::repair};
    report.add_finding(finding);
    ledger.charge(ledger.id_of(now.name), {ExitCode::incomplete, Action::repair, finding.text()});
  }
}

}  // namespace shakedown
