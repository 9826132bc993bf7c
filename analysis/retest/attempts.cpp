// The record of a cluster's attempts: how each host stood after each, and which parts were swapped between.

#include "analysis/decide/assess.h"
#include "analysis/retest/retests.h"

namespace shakedown {
namespace {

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

/// Those that fell short in this attempt with several partners, of which none did with any other.
std::set<std::string> centres_of_trouble(const Report& report, int attempt) {
  std::map<std::string, std::set<std::string>> partners;
  for (const GroupRef& ref : report.group_refs()) {
    const Strings& hosts = ref.group().hosts;
    if (ref.result->run->attempt != attempt || !ref.fell_short() || hosts.size() != 2) continue;
    partners[hosts[0]].insert(hosts[1]);
    partners[hosts[1]].insert(hosts[0]);
  }
  std::set<std::string> centres;
  const auto has_no_other = [&](const std::string& host) { return partners.at(host).size() == 1; };
  for (const auto& [host, own] : partners)
    if (own.size() > 1 && std::ranges::all_of(own, has_no_other)) centres.insert(host);
  return centres;
}

bool fails_by_itself(const HostVerdict& host) {
  return host.status == Verdict::fail && host.action >= Action::reboot;
}

void note_standings(Attempt& attempt, const Report& report) {
  const std::set<std::string> centres = centres_of_trouble(report, report.inputs->runs.back().attempt);
  for (const HostVerdict& host : report.hosts) {
    const auto found = attempt.hosts.find(host.name);
    if (found == attempt.hosts.end()) continue;
    found->second = {host.status, host.action, host.reasons, found->second.swaps,
                     fails_by_itself(host) || (host.status == Verdict::fail && centres.contains(host.name))};
  }
}

}  // namespace

void apply_retests(Inputs& inputs, JudgeOptions options) {
  if (std::ranges::all_of(inputs.runs, [](const Run& run) { return run.attempt == 0; })) return;
  options.without.clear();
  std::map<int, std::vector<Run>> by_attempt;
  for (Run& run : std::exchange(inputs.runs, {})) by_attempt[run.attempt].push_back(std::move(run));
  KnownParts known_parts;
  for (auto& [number, runs] : by_attempt) {
    if (!inputs.attempts.empty()) {
      const Report before = assess(inputs, options);
      note_standings(inputs.attempts.back(), before);
      supersede_with(runs, inputs.runs, before);
    }
    inputs.attempts.push_back(attempt_of(runs, known_parts));
    std::ranges::move(runs, std::back_inserter(inputs.runs));
  }
}

void explain_uncleared(Report& report) {
  for (const Result& result : report.results) {
    const Message& lack = result.measurement->uncleared;
    if (!lack.empty()) {
      report.add_finding({FindingKind::not_compared, result.subject(),
                          tr("the earlier result stands, since the retest {}", lack)});
    }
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
      const Verdict status = last ? now.status : found->second.status;
      // A failure that may have been its partner's tells nothing.
      const bool tells = status == Verdict::pass || (last ? fails_by_itself(now) : found->second.at_fault);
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
    ledger.charge(ledger.id_of(now.name), {Verdict::incomplete, Action::repair, finding.text()});
  }
}

}  // namespace shakedown
