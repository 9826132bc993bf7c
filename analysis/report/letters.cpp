#include "analysis/report/sections.h"
#include "lib/cluster/differences.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Message describe_cluster(const Report& report) {
  for (const Run& run : report.inputs->runs) {
    if (!run.cluster) continue;
    Traits usual = run.usual_traits();
    Messages facts{tr_n(run.cluster->hosts.size(), "{} host", "{} hosts")};
    if (usual.contains("gpus")) facts.emplace_back(usual["gpus"] + " x " + usual["gpu_model"]);
    for (const char* name : {"rails", "rail_firmware", "driver", "nccl"}) {
      if (usual.contains(name)) facts.push_back(tr("{} {}", name, Message::stored(usual[name])));
    }
    return tr("The cluster: {}", join(facts, tr("; ")));
  }
  return "";
}

/// Of the machine itself, and of those of its GPUs and ports that are `named`.
Strings serials_of(const Host& host, const std::set<std::string>& named) {
  Strings marks;
  for (const Component& part : components_of(host)) {
    const std::string& mark = part.serial.empty() ? part.identity : part.serial;
    const bool wanted = (part.kind != "gpu" && part.kind != "port") || named.contains(part.name);
    if (wanted && !mark.empty()) marks.push_back(part.kind == "host" ? mark : part.name + " " + mark);
  }
  return marks;
}

/// Of the hosts that fail, and of the parts of them that the fault is in or was measured on.
Messages serial_lines(const Report& report, const Fault& fault) {
  std::map<std::string, std::set<std::string>, decltype(&natural_less)> named(natural_less);
  for (const Hold& hold : fault.holds) {
    if (hold.status == Verdict::fail && hold.host < report.host_index.count())
      named[report.host_index.name_of(hold.host)];
  }
  if (fault.where.is_in_a_host()) named[fault.where.hosts[0]].insert(fault.where.id);
  for (const Evidence& evidence : fault.evidence) {
    const Group& group = evidence.group();
    for (std::size_t end = 0; end < std::min(group.hosts.size(), group.endpoints.size()); ++end)
      if (named.contains(group.hosts[end])) named[group.hosts[end]].insert(group.endpoints[end]);
  }
  const auto inventory = latest_inventory(report.inputs->runs);
  Messages lines;
  for (const auto& [host, parts] : named) {
    const Strings marks = inventory.contains(host) ? serials_of(*inventory.at(host), parts) : Strings{};
    if (!marks.empty()) lines.push_back(tr("Serial numbers or IDs in {}: {}", host, join(marks)));
  }
  return lines;
}

Messages letter_item(const Report& report, const Fault& fault, std::size_t number) {
  Messages details = worst_figures_of(fault);
  std::erase(details, fault.brief);
  if (!fault.where.is_in_a_host() && !fault.hosts.empty())
    details.push_back(tr("Hosts held: {}", host_list(fault.hosts)));
  std::ranges::copy(serial_lines(report, fault), std::back_inserter(details));
  if (const Strings commands = commands_for(report, fault); !commands.empty()) {
    details.push_back(tr("To see it again: {}", commands.back()));
    if (contains(commands.back(), "HOST1")) {
      details.push_back(
          tr("Our records do not say which hosts those were, so HOST1 and the like stand for them."));
    }
  }
  Messages lines{"", tr("{}. {}", number, tr("{}: {}", place_of(report, fault), fault.brief))};
  for (const Message& detail : details) lines.push_back(std::string(4, ' ') + detail);
  return lines;
}

}  // namespace

std::optional<Document> compose_letter(const Report& report, Party vendor) {
  const bool network = vendor == Party::network_vendor;
  Messages items;
  std::size_t count = 0;
  bool has_an_unreachable_target = false;
  for (const Fault& fault : report.faults) {
    if (fault.party != vendor || fault.verdict == Verdict::pass) continue;
    std::ranges::copy(letter_item(report, fault, ++count), std::back_inserter(items));
    for (const Evidence& evidence : fault.evidence)
      has_an_unreachable_target |= evidence.verdict().unreachable;
  }
  if (count == 0) return std::nullopt;

  Section section{.title = network ? tr_n(count, "Subject: Acceptance test: {} fault in the network",
                                          "Subject: Acceptance test: {} faults in the network")
                                   : tr_n(count, "Subject: Acceptance test: {} fault in the servers",
                                          "Subject: Acceptance test: {} faults in the servers"),
                  .place = Section::Place::first_page};
  if (const std::string& name = report.inputs->cluster_name; !name.empty())
    section.title += tr(" ({})", name);
  Messages& lines = section.letter = {
      dates_of(report), describe_cluster(report),
      report.profile ? tr("The limits are those of the profile {}", report.profile->name) : ""};
  std::erase(lines, "");
  lines.insert(lines.end(), {"", tr("We cannot accept the hosts concerned until these are resolved:")});
  lines.insert(lines.end(), items.begin(), items.end());
  lines.insert(
      lines.end(),
      {"", network ? tr("Please check the ports, cables and switches named above, and send us their "
                        "error and congestion counters.")
                   : tr("Please repair or replace the parts named above, or show us that the figures "
                        "are within the specification.")});
  if (has_an_unreachable_target) {
    lines.push_back(tr(
        "A target is above what this hardware can carry. Please confirm the design or correct the target."));
  }
  lines.push_back(tr("We can send the results, the logs and each host's inventory."));
  return Document{section};
}

}  // namespace shakedown
