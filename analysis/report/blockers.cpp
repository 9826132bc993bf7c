#include "analysis/report/blockers.h"

#include <fmt/format.h>

#include "analysis/judge/remedy.h"

namespace shakedown {

namespace {

using Owner = Blocker::Owner;

Owner owner_of(const Result& result) {
  const Measurement& measurement = *result.measurement;
  if (kind_of(measurement.test).family == Family::training || !result.run->real_hardware()) {
    return Owner::user;
  }
  if (result.group->trouble == Trouble::lost) return Owner::hardware;
  return measurement.item.empty() && measurement.shape.nodes != 1 ? Owner::network : Owner::hardware;
}

std::string and_others(std::size_t count) {
  return count > 1 ? fmt::format(" (and {} more like it)", count - 1) : "";
}

/// One blocker for each test, from its worst result.
template <typename Accept>
void add_results(std::vector<Blocker>& blockers, const Report& report, Accept accept) {
  std::map<std::pair<std::size_t, std::string>, std::vector<const Result*>> by_test;
  for (const Result& result : report.results) {
    if (result.run->program == "node_check" || !accept(result)) continue;
    const std::string& test = result.measurement->test;
    // A dead link spoils every RDMA test alike.
    const bool any_test = is_rdma_test(test) && result.group->health != Health::sound;
    by_test[{is_collective(test) ? 0 : 1, any_test ? "" : test}].push_back(&result);
  }
  const auto miss = [](const Result* result) {
    return result->missed ? std::abs(std::log(result->value / result->threshold)) : 0;
  };
  for (const auto& [test, results] : by_test) {
    const Result& worst = **std::max_element(
        results.begin(), results.end(), [&](const Result* a, const Result* b) { return miss(a) < miss(b); });
    const Strings& hosts = worst.group->culprits.empty() ? worst.group->hosts : worst.group->culprits;
    blockers.push_back(
        {fmt::format("{}{}{}: {}{}", worst.subject(), hosts.empty() ? "" : " on " + join_some(hosts, 2),
                     worst.missed ? " is " + format_quantity(worst.value, worst.unit()) : "", worst.reason,
                     and_others(results.size())),
         worst.status == Status::fail ? worst.next_step : "Run what is missing, or mend the input",
         worst.status == Status::fail ? owner_of(worst) : Owner::user, &worst});
  }
}

/// One blocker for each item.
template <typename Accept>
void add_items(std::vector<Blocker>& blockers, const Report& report, Accept accept) {
  for (std::size_t item = 0; item < node_items().size(); ++item) {
    Strings hosts;
    const Shortfall* first = nullptr;
    for (const NodeVerdict& node : report.nodes) {
      const std::vector<Shortfall>& shortfalls = node.items[item].shortfalls;
      const auto found = std::find_if(shortfalls.begin(), shortfalls.end(), accept);
      if (found == shortfalls.end()) continue;
      hosts.push_back(node.host);
      if (first == nullptr) first = &*found;
    }
    if (first == nullptr) continue;
    const bool failed = first->status == Status::fail;
    blockers.push_back(
        {fmt::format("{} {} on {}: {}", node_items()[item], failed ? "fails" : "is unproven",
                     join_some(hosts, 2), first->text),
         failed ? first->result->next_step : "Run node_check where all of its items can be tested",
         failed ? owner_of(*first->result) : Owner::user, first->result});
  }
}

void add_findings(std::vector<Blocker>& blockers, const Report& report, const std::string& kind,
                  const std::string& next_step, Owner owner, std::size_t most) {
  std::vector<const Finding*> found;
  for (const Finding& finding : report.findings) {
    if (finding.kind == kind) found.push_back(&finding);
  }
  for (std::size_t index = 0; index < std::min(found.size(), most); ++index) {
    blockers.push_back({fmt::format("{}: {}: {}{}", kind, found[index]->subject, found[index]->message,
                                    index + 1 == most ? and_others(found.size() - index) : ""),
                        next_step, owner});
  }
}

}  // namespace

std::vector<Blocker> blockers_of(const Report& report) {
  std::vector<Blocker> blockers;
  if (report.verdict == ExitCode::pass) return blockers;
  const auto broken = [](const Result& result) { return result.group->health == Health::failed; };

  for (const std::string& failure : report.failures) {
    blockers.push_back(
        {failure, "Check that host, then run the same command with --resume", Owner::hardware});
  }
  add_findings(blockers, report, "known_error", "Run the check that it names", Owner::user, 2);
  add_items(blockers, report, [&](const Shortfall& shortfall) {
    return shortfall.status == Status::fail && broken(*shortfall.result);
  });
  add_results(blockers, report, broken);
  if (report.verdict == ExitCode::fail) {
    add_findings(blockers, report, "transport_downgrade",
                 "Restore RDMA and GPUDirect before judging any speed", Owner::user, 1);
    add_findings(blockers, report, "suspect_host", "Repeat the run without that host, and have it checked",
                 Owner::hardware, 1);
    add_findings(blockers, report, "suspect_rail", "Have that path checked: cables, ports and switches",
                 Owner::network, 1);
    add_findings(blockers, report, "suspect_link", "Have that path checked: cables, ports and switches",
                 Owner::network, 1);
    add_findings(blockers, report, "target_unreachable",
                 "Agree a target that fits the hardware, or add rails", Owner::network, 2);
  }
  add_results(blockers, report, [&](const Result& result) {
    return result.status == Status::fail && !broken(result) && !unreachable(result);
  });
  add_items(blockers, report, [&](const Shortfall& shortfall) {
    return shortfall.status == Status::fail && !broken(*shortfall.result);
  });

  const auto unproven = [](Status status, const Result& result) {
    return status == Status::error || (status == Status::skip && !result.dispensable);
  };
  add_items(blockers, report,
            [&](const Shortfall& shortfall) { return unproven(shortfall.status, *shortfall.result); });
  add_results(blockers, report, [&](const Result& result) { return unproven(result.status, result); });
  for (const std::string& missing : report.missing) {
    blockers.push_back({missing, "Run what is missing, or mend the input"});
  }
  return blockers;
}

}  // namespace shakedown
