#include "analysis/report/blockers.h"

#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// One blocker for each item of node_check and for each other test, from the first result that leaves a host
/// unproven.
void add_unproven(const Report& report, std::vector<Blocker>& blockers) {
  std::map<std::string, std::pair<GroupRef, Strings>> by_name;
  Strings names;
  for (const GroupRef& ref : report.group_refs()) {
    const Status status = ref.verdict().status;
    if ((status != Status::error && (status != Status::skip || ref.result->dispensable)) ||
        report.fault_of(ref.group()) != nullptr)
      continue;
    const Strings& hosts = ref.group().hosts;
    if (std::ranges::find_first_of(hosts, report.without) != hosts.end()) continue;
    const std::string& name =
        ref.result->run->tool == Tool::node_check ? ref.measurement().item : ref.measurement().test.name();
    const auto [entry, added] = by_name.try_emplace(name, ref, Strings{});
    if (added) names.push_back(name);
    entry->second.second.insert(entry->second.second.end(), hosts.begin(), hosts.end());
  }
  for (const std::string& name : names) {
    const auto& [first, hosts] = by_name.at(name);
    const bool is_an_item = first.result->run->tool == Tool::node_check;
    const Message why = first.measurement().subject() == name && first.group().points.empty()
                            ? first.verdict().reason
                            : describe_outcome(first, "");
    blockers.push_back(
        {hosts.empty() ? tr("{} is unproven: {}", Message::stored(name), why)
                       : tr("{} is unproven on {}: {}", Message::stored(name), short_host_list(hosts), why),
         is_an_item ? tr("Run node_check where all of its items can be tested")
                    : tr("Run what is missing, or correct the input")});
  }
}

}  // namespace

double size_of_miss(const Result* result) {
  return result->missed ? std::abs(std::log(result->value / result->threshold)) : 0;
}

std::vector<Blocker> blockers_of(const Report& report) {
  std::vector<Blocker> blockers;
  if (report.verdict == Verdict::pass) return blockers;
  for (const Fault& fault : report.faults) {
    if (fault.verdict != Verdict::pass)
      blockers.push_back({tr("{}: {}", fault.where.text(), fault.summary), fault.next_step, &fault});
  }
  add_unproven(report, blockers);
  for (const Message& missing : report.missing)
    blockers.push_back({missing, tr("Run what is missing, or correct the input")});
  return blockers;
}

}  // namespace shakedown
