// The record of a cluster's attempts: how each host stood after each, and which parts were swapped between.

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
void note_swaps(Messages& swaps, const Host& host, KnownParts& known, std::vector<Location>& swapped) {
  for (const Component& part : components_of(host)) {
    const std::string place = part.kind == "gpu" ? "GPU " + part.address : part.name;
    Component& before = known[{host.name, place}];
    const auto has_changed = [&](std::string Component::*mark) {
      return !(before.*mark).empty() && !(part.*mark).empty() && before.*mark != part.*mark;
    };
    if (has_changed(&Component::identity) || has_changed(&Component::serial)) {
      swaps.push_back(tr("{} was {}, and is {}", place, label_of(before), label_of(part)));
      swapped.push_back(part.kind == "gpu"    ? Location::of_gpu(host.name, part.name)
                        : part.kind == "port" ? Location::of_port(host.name, part.name)
                                              : Location::of_host(host.name));
      before = part;
    }
    for (const auto mark : {&Component::identity, &Component::serial})
      if ((before.*mark).empty()) before.*mark = part.*mark;
  }
}

/// `known` has the parts as they were last seen.
Attempt attempt_of(const std::vector<Run>& runs, KnownParts& known, std::vector<Location>& swapped) {
  Attempt attempt;
  for (const Run& run : runs) {
    attempt.started_unix_time = std::fmin(attempt.started_unix_time, run.started_unix_time);
    for (const std::string& host : hosts_named_by(run)) attempt.hosts[host];
    if (!run.cluster) continue;
    for (const Host& host : run.cluster->hosts)
      note_swaps(attempt.hosts[host.name].swaps, host, known, swapped);
  }
  return attempt;
}

/// Follows each fault from one attempt to the next, to find those that come back.
class FaultHistory {
 public:
  void add(const Report& report) {
    std::vector<Seen> now;
    for (const Fault& fault : report.faults) {
      if (fault.where.kind > Location::Kind::group || fault.action == Action::configure) continue;
      Seen& seen = now.emplace_back(Seen{fault.where});
      for (const Evidence& evidence : fault.evidence) seen.tests.insert(evidence.measurement().test);
      const auto earlier = std::ranges::find_if(closed_, [&](const Seen& one) { return one.may_be(seen); });
      if (earlier != closed_.end()) returned_.insert(std::min(earlier->where, seen.where));
    }
    for (const Seen& earlier : std::exchange(open_, now)) {
      if (std::ranges::none_of(now, [&](const Seen& one) { return one.may_be(earlier); }))
        closed_.push_back(earlier);
    }
  }

  /// A new part has no history.
  void forget(const Location& swapped) {
    const auto is_gone = [&](const Location& where) {
      const bool is_another_part =
          where.kind < Location::Kind::host && swapped.kind < Location::Kind::host && where.id != swapped.id;
      return where.has_host(swapped.hosts[0]) && (where.is_in_a_host() || !where.is_a_part()) &&
             !is_another_part;
    };
    std::erase_if(returned_, is_gone);
    for (std::vector<Seen>* list : {&open_, &closed_})
      std::erase_if(*list, [&](const Seen& seen) { return is_gone(seen.where); });
  }

  [[nodiscard]] bool has_closed_any() const { return !closed_.empty(); }

  [[nodiscard]] std::vector<Finding> intermittent() const {
    std::vector<Finding> findings;
    for (const Location& where : returned_) {
      findings.push_back(
          {.kind = FindingKind::flaky,
           .subject = where.text(),
           .message = tr("its fault came back after a retest had passed, and no part was changed"),
           .where = where,
           .blocks_pass = where.hosts});
    }
    return findings;
  }

 private:
  struct Seen {
    Location where;
    std::set<Test> tests;

    /// One attempt may know a fault's host, and another only its pair.
    [[nodiscard]] bool may_be(const Seen& other) const {
      const auto& [exact, rough] = std::minmax(where, other.where);
      if (!(exact < rough)) return true;
      const bool lies_within = exact.is_in_a_host() && rough.has_host(exact.hosts[0]) &&
                               (rough.kind == Location::Kind::host || rough.kind == Location::Kind::link);
      return lies_within && std::ranges::find_first_of(tests, other.tests) != tests.end();
    }
  };

  std::vector<Seen> open_;
  std::vector<Seen> closed_;
  std::set<Location> returned_;
};

}  // namespace

void note_outcomes(Attempt& attempt, const Report& report) {
  for (const HostVerdict& host : report.hosts) {
    if (const auto found = attempt.hosts.find(host.name); found != attempt.hosts.end())
      found->second = {host.status, host.action, host.reasons, found->second.swaps};
  }
}

void apply_retests(Inputs& inputs, JudgeOptions options) {
  if (std::ranges::all_of(inputs.runs, [](const Run& run) { return run.attempt == 0; })) return;
  options.without.clear();
  std::map<int, std::vector<Run>> by_attempt;
  for (Run& run : std::exchange(inputs.runs, {})) by_attempt[run.attempt].push_back(std::move(run));

  KnownParts known_parts;
  FaultHistory history;
  for (auto& [number, runs] : by_attempt) {
    if (!inputs.attempts.empty()) {
      const Report before = assess(inputs, options);
      note_outcomes(inputs.attempts.back(), before);
      history.add(before);
      close_faults(judge_cases(runs, before, options), inputs.runs, before);
    }
    std::vector<Location> swapped;
    inputs.attempts.push_back(attempt_of(runs, known_parts, swapped));
    for (const Location& part : swapped) history.forget(part);
    inputs.intermittent = history.intermittent();
    std::ranges::move(runs, std::back_inserter(inputs.runs));
  }
  if (!history.has_closed_any()) return;
  history.add(assess(inputs, options));
  inputs.intermittent = history.intermittent();
}

}  // namespace shakedown
