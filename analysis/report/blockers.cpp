#include "analysis/report/blockers.h"

#include "analysis/judge/case_judge.h"

namespace shakedown {

namespace {

using Party = Blocker::Party;

Party owner_of(const Result& result) {
  const Measurement& measurement = *result.measurement;
  if (measurement.test.is(Scope::training) || !result.run->real_hardware()) return Party::user;
  if (result.group->trouble == Trouble::lost) return Party::hardware;
  return measurement.item.empty() && measurement.shape.nodes != 1 ? Party::network : Party::hardware;
}

Message and_others(std::size_t count) { return count > 1 ? tr(" (and {} more like it)", count - 1) : ""; }

/// One blocker for each test, from its worst result.
template <typename Accept>
void add_results(std::vector<Blocker>& blockers, const Report& report, Accept accept) {
  std::map<std::pair<std::size_t, std::optional<Test>>, std::vector<const Result*>> by_test;
  for (const Result& result : report.results) {
    if (result.run->tool == Tool::node_check || !accept(result)) continue;
    const Test& test = result.measurement->test;
    // A dead link spoils every RDMA test alike.
    const bool any_test = test.is(Scope::rdma) && result.group->health != Health::sound;
    by_test[{test.is(Scope::collective) ? 0 : 1, any_test ? std::nullopt : std::optional(test)}].push_back(
        &result);
  }
  const auto miss = [](const Result* result) {
    return result->missed ? std::abs(std::log(result->value / result->threshold)) : 0;
  };
  for (const auto& [test, results] : by_test) {
    const Result& worst = **std::ranges::max_element(results, {}, miss);
    const Strings& hosts = worst.group->culprits.empty() ? worst.group->hosts : worst.group->culprits;
    Message what = hosts.empty() ? worst.subject() : tr("{} on {}", worst.subject(), join_some(hosts, 2));
    if (worst.missed) what = tr("{} is {}", what, format_quantity(worst.value, worst.unit()));
    blockers.push_back(
        {tr("{}: {}", what, worst.reason) + and_others(results.size()),
         worst.status == Status::fail ? worst.next_step : tr("Run what is missing, or mend the input"),
         worst.status == Status::fail ? owner_of(worst) : Party::user, &worst});
  }
}

/// One blocker for each item.
template <typename Accept>
void add_items(std::vector<Blocker>& blockers, const Report& report, Accept accept) {
  for (std::size_t item = 0; item < report.items.size(); ++item) {
    Strings hosts;
    const Shortfall* first = nullptr;
    for (const NodeVerdict& node : report.nodes) {
      const std::vector<Shortfall>& shortfalls = node.items[item].shortfalls;
      const auto found = std::ranges::find_if(shortfalls, accept);
      if (found == shortfalls.end()) continue;
      hosts.push_back(node.host);
      if (first == nullptr) first = &*found;
    }
    if (first == nullptr) continue;
    const bool failed = first->status == Status::fail;
    const Message name = Message::stored(report.items[item]);
    blockers.push_back(
        {failed ? tr("{} fails on {}: {}", name, join_some(hosts, 2), first->text)
                : tr("{} is unproven on {}: {}", name, join_some(hosts, 2), first->text),
         failed ? first->result->next_step : tr("Run node_check where all of its items can be tested"),
         failed ? owner_of(*first->result) : Party::user, first->result});
  }
}

void add_findings(std::vector<Blocker>& blockers, const Report& report, FindingKind kind,
                  const Message& next_step, Party owner, std::size_t most) {
  std::vector<const Finding*> found;
  for (const Finding& finding : report.findings) {
    if (finding.kind == kind && (finding.withholds || !finding.is_of_the_cabling()))
      found.push_back(&finding);
  }
  for (std::size_t index = 0; index < std::min(found.size(), most); ++index) {
    blockers.push_back({found[index]->text() + (index + 1 == most ? and_others(found.size() - index) : ""),
                        next_step, owner});
  }
}

}  // namespace

std::vector<Blocker> blockers_of(const Report& report) {
  std::vector<Blocker> blockers;
  if (report.verdict == ExitCode::pass) return blockers;
  const auto broken = [](const Result& result) { return result.group->health == Health::failed; };

  for (const Message& failure : report.failures) {
    blockers.push_back(
        {failure, tr("Check that host, then run the same command with --resume"), Party::hardware});
  }
  add_findings(blockers, report, FindingKind::known_error, tr("Run the check that it names"), Party::user, 2);
  for (const FindingKind kind :
       {FindingKind::miswired, FindingKind::missing_link, FindingKind::degraded_link}) {
    add_findings(blockers, report, kind,
                 tr("Have the cables mended as the list says, and capture the topology again"),
                 Party::network, 2);
  }
  for (const FindingKind kind : {FindingKind::suspect_switch, FindingKind::suspect_cable}) {
    add_findings(blockers, report, kind, tr("Have that path checked: cables, ports and switches"),
                 Party::network, 2);
  }
  add_items(blockers, report, [&](const Shortfall& shortfall) {
    return shortfall.status == Status::fail && broken(*shortfall.result);
  });
  add_results(blockers, report, broken);
  if (report.verdict == ExitCode::fail) {
    add_findings(blockers, report, FindingKind::transport_downgrade,
                 tr("Restore RDMA and GPUDirect before judging any speed"), Party::user, 1);
    add_findings(blockers, report, FindingKind::suspect_host,
                 tr("Repeat the run without that host, and have it checked"), Party::hardware, 1);
    add_findings(blockers, report, FindingKind::suspect_rail,
                 tr("Have that path checked: cables, ports and switches"), Party::network, 1);
    add_findings(blockers, report, FindingKind::suspect_link,
                 tr("Have that path checked: cables, ports and switches"), Party::network, 1);
    add_findings(blockers, report, FindingKind::target_unreachable,
                 tr("Agree a target that fits the hardware, or add rails"), Party::network, 2);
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
  for (const Message& missing : report.missing) {
    blockers.push_back({missing, tr("Run what is missing, or mend the input")});
  }
  return blockers;
}

}  // namespace shakedown
