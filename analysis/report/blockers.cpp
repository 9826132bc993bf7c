#include "analysis/report/blockers.h"

#include "analysis/judge/case_judge.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

using Party = Blocker::Party;

Party owner_of(const Result& result) {
  const Measurement& measurement = *result.measurement;
  if (measurement.test.is(Scope::training) || !result.run->real_hardware()) return Party::user;
  if (result.group->trouble == FailureKind::lost) return Party::hardware;
  // Such as the storage's, which neither vendor supplied.
  if (result.run->tool == Tool::own_checks && measurement.test->remedy == Action::retest) return Party::user;
  return measurement.item.empty() && measurement.shape.nodes != 1 ? Party::network : Party::hardware;
}

Message and_others(std::size_t count) { return count > 1 ? tr(" (and {} more like it)", count - 1) : ""; }

class BlockerList {
 public:
  BlockerList(const Report& report, bool whole) : report_(report), whole_(whole) {
    for (const HostVerdict& host : report.hosts)
      if (host.status != Verdict::pass) held_up_.insert(host.name);
  }

  /// One blocker for each test, from its worst result.
  template <typename Accept>
  void add_results(Accept accept) {
    std::map<std::pair<std::size_t, std::optional<Test>>, std::vector<const Result*>> by_test;
    for (const Result& result : report_.results) {
      if (result.run->tool == Tool::node_check || !accept(result) || is_moot(result)) continue;
      const Test& test = result.measurement->test;
      // A dead link spoils every RDMA test alike.
      const bool any_test = test.is(Scope::rdma) && result.group->health != Health::sound;
      by_test[{test.is(Scope::collective) ? 0 : 1, any_test ? std::nullopt : std::optional(test)}].push_back(
          &result);
    }
    for (const auto& [test, results] : by_test) {
      if (!whole_) {
        add_result(**std::ranges::max_element(results, {}, size_of_miss), and_others(results.size()));
        continue;
      }
      for (const Result* result : results) add_result(*result, other_groups_of(*result));
    }
  }

  /// One blocker for each item.
  template <typename Accept>
  void add_items(Accept accept) {
    for (std::size_t item = 0; item < report_.items.size(); ++item) {
      std::map<Message, std::pair<const Shortfall*, Strings>> alike;
      for (const NodeVerdict& node : report_.nodes) {
        for (const Shortfall& shortfall : node.items[item].shortfalls) {
          if (!accept(shortfall) || is_left_out(node.host)) continue;
          alike.try_emplace(whole_ ? shortfall.text : "", &shortfall, Strings{})
              .first->second.second.push_back(node.host);
          if (!whole_) break;
        }
      }
      for (const auto& [text, found] : alike)
        add_item(Message::stored(report_.items[item]), *found.first, found.second);
    }
  }

  void add_findings(FindingKind kind, const Message& next_step, Party owner, std::size_t most) {
    std::vector<const Finding*> found;
    for (const Finding& finding : report_.findings) {
      const bool moot = finding.sides.size() == 1 && are_left_out(finding.sides[0]);
      if (finding.kind == kind && !moot && (finding.blocks_pass || !finding.is_of_the_cabling()))
        found.push_back(&finding);
    }
    for (std::size_t index = 0; index < (whole_ ? found.size() : std::min(found.size(), most)); ++index) {
      const Finding& finding = *found[index];
      // Its kind would only say again what its message does.
      const bool plain = whole_ || kind == FindingKind::target_unreachable;
      const Message text = plain ? tr("{}: {}", finding.subject, finding.message) : finding.text();
      all.push_back(
          {text + (!whole_ && index + 1 == most ? and_others(found.size() - index) : ""), next_step, owner});
    }
  }

  std::vector<Blocker> all;

 private:
  [[nodiscard]] bool is_left_out(const std::string& host) const { return has(report_.without, host); }
  [[nodiscard]] bool are_left_out(const Strings& hosts) const {
    return !hosts.empty() &&
           std::ranges::all_of(hosts, [&](const std::string& host) { return is_left_out(host); });
  }

  /// What went wrong in it holds up only hosts that are left out.
  [[nodiscard]] bool is_moot(const Result& result) const {
    if (report_.without.empty()) return false;
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const GroupRef ref{&result, index};
      const Strings& hosts = ref.group().hosts;
      const auto is_out = [&](const std::string& host) { return is_left_out(host); };
      const auto is_held_up = [&](const std::string& host) { return held_up_.contains(host); };
      if (!ref.good() && (std::ranges::none_of(hosts, is_out) || std::ranges::any_of(hosts, is_held_up)))
        return false;
    }
    return true;
  }

  [[nodiscard]] Message name_hosts(const Strings& hosts) const {
    return whole_ && hosts.size() > 2 ? host_list(hosts) : join_some(hosts, 2);
  }

  /// A result shows only its worst group.
  static Message other_groups_of(const Result& result) {
    Messages others;
    for (std::size_t index = 0; index < result.groups.size(); ++index) {
      const Group& group = result.measurement->groups[index];
      if (result.groups[index].status == Status::fail && *group.hosts != *result.group->hosts)
        add_once(others, host_list(group.hosts));
    }
    return others.empty() ? "" : tr(". It also fails on {}", join(others, tr("; ")));
  }

  void add_result(const Result& result, const Message& more) {
    const Strings& hosts = result.group->culprits.empty() ? result.group->hosts : result.group->culprits;
    Message what = hosts.empty() ? result.subject() : tr("{} on {}", result.subject(), name_hosts(hosts));
    if (result.missed) what = tr("{} is {}", what, format_quantity(result.value, result.unit()));
    const bool failed = result.status == Status::fail;
    all.push_back({tr("{}: {}", what, result.reason) + more,
                   failed ? result.next_step : tr("Run what is missing, or mend the input"),
                   failed ? owner_of(result) : Party::user, &result});
  }

  void add_item(const Message& name, const Shortfall& first, const Strings& hosts) {
    const bool failed = first.status == Status::fail;
    all.push_back(
        {failed ? tr("{} fails on {}: {}", name, name_hosts(hosts), first.text)
                : tr("{} is unproven on {}: {}", name, name_hosts(hosts), first.text),
         failed ? first.result->next_step : tr("Run node_check where all of its items can be tested"),
         failed ? owner_of(*first.result) : Party::user, first.result});
  }

  const Report& report_;
  bool whole_;
  std::set<std::string> held_up_;
};

std::vector<Blocker> list_blockers(const Report& report, bool whole) {
  BlockerList list(report, whole);
  if (report.verdict == Verdict::pass) return list.all;
  const auto broken = [](const Result& result) { return result.group->health == Health::failed; };

  for (const Message& failure : report.failures) {
    list.all.push_back(
        {failure, tr("Check that host, then run the same command with --resume"), Party::hardware});
  }
  list.add_findings(FindingKind::known_error, tr("Run the check that it names"), Party::user, 2);
  for (const FindingKind kind :
       {FindingKind::miswired, FindingKind::missing_link, FindingKind::degraded_link}) {
    list.add_findings(kind, tr("Have the cables mended as the list says, and capture the topology again"),
                      Party::network, 2);
  }
  for (const FindingKind kind : {FindingKind::suspect_switch, FindingKind::suspect_cable}) {
    list.add_findings(kind, tr("Have that path checked: cables, ports and switches"), Party::network, 2);
  }
  list.add_items([&](const Shortfall& shortfall) {
    return shortfall.status == Status::fail && broken(*shortfall.result);
  });
  list.add_results(broken);
  if (report.verdict == Verdict::fail) {
    list.add_findings(FindingKind::transport_downgrade,
                      tr("Restore RDMA and GPUDirect before judging any speed"), Party::user, 1);
    list.add_findings(FindingKind::suspect_host, tr("Repeat the run without that host, and have it checked"),
                      Party::hardware, 1);
    list.add_findings(FindingKind::suspect_rail, tr("Have that path checked: cables, ports and switches"),
                      Party::network, 1);
    list.add_findings(FindingKind::suspect_link, tr("Have that path checked: cables, ports and switches"),
                      Party::network, 1);
    list.add_findings(FindingKind::target_unreachable,
                      tr("Agree a target that fits the hardware, or add rails"), Party::network, 2);
  }
  list.add_results([&](const Result& result) {
    return result.status == Status::fail && !broken(result) && !unreachable(result);
  });
  list.add_items([&](const Shortfall& shortfall) {
    return shortfall.status == Status::fail && !broken(*shortfall.result);
  });

  const auto unproven = [](Status status, const Result& result) {
    return status == Status::error || (status == Status::skip && !result.dispensable);
  };
  list.add_items([&](const Shortfall& shortfall) { return unproven(shortfall.status, *shortfall.result); });
  list.add_results([&](const Result& result) { return unproven(result.status, result); });
  list.add_findings(FindingKind::flaky, tr("Have a part replaced, and retest the host"), Party::hardware, 2);
  for (const Message& missing : report.missing) {
    list.all.push_back({missing, tr("Run what is missing, or mend the input")});
  }
  return list.all;
}

}  // namespace

double size_of_miss(const Result* result) {
  return result->missed ? std::abs(std::log(result->value / result->threshold)) : 0;
}

std::vector<Blocker> blockers_of(const Report& report) { return list_blockers(report, false); }

std::vector<Blocker> all_blockers_of(const Report& report) { return list_blockers(report, true); }

}  // namespace shakedown
