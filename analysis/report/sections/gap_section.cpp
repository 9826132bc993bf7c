#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

/// One bullet for each item of node_check and for each other test, from the first result that leaves a host
/// unproven.
void add_unproven(const Report& report, std::vector<Bullet>& bullets) {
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
    bullets.push_back(
        {hosts.empty()
             ? tr("{} has no usable result: {}", Message::stored(name), why)
             : tr("{} has no usable result on {}: {}", Message::stored(name), short_host_list(hosts), why),
         is_an_item ? Messages{tr("Run node_check where all of its items can be tested")} : Messages{}});
  }
}

}  // namespace

Section gap_section(const Report& report) {
  Section section{.title = tr("Still to be measured")};
  if (report.verdict == Verdict::pass) return section;
  add_unproven(report, section.bullets);
  for (const Message& missing : report.missing) section.bullets.push_back({missing});
  cap_bullets(section);
  return section;
}

}  // namespace shakedown
