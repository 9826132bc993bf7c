
#include "analysis/decide/host_ledger.h"
#include "analysis/judge/case_judge.h"
#include "analysis/report/formats/sheets.h"
#include "analysis/report/sections.h"
#include "lib/cluster/differences.h"

namespace shakedown {

namespace {

/// A table or a log may not name a result's hosts. If the inputs name just so many in all, it is those.
Strings hosts_for_command(const Report& report, const Group& group, int wanted) {
  Strings hosts = group.hosts;
  if (hosts.empty() && std::ssize(report.hosts) == wanted)
    std::ranges::transform(report.hosts, std::back_inserter(hosts), &HostVerdict::name);
  while (std::ssize(hosts) < wanted) hosts.push_back(fmt::format("HOST{}", hosts.size() + 1));
  return hosts;
}

std::string mpirun_on(const Strings& hosts, int ranks_each) {
  Strings places;
  for (const std::string& host : hosts) places.push_back(fmt::format("{}:{}", host, ranks_each));
  const std::string where = "--host " + shell_quoted(join(places, ","));
  return fmt::format("mpirun --bind-to none {} -np {}", where, std::ssize(hosts) * ranks_each);
}

/// The variables that it ran with, less those of logging and those that nccl_matrix sets itself.
std::string exported_settings(const GroupRef& ref) {
  std::string flags;
  for (const auto& [name, value] : settings_of(*ref.result->run, ref.measurement(), ref.group())) {
    if (!contains_any(name, {"DEBUG", "DUMP_FILE", "NCCL_HOSTID", "NCCL_PXN_DISABLE", "NCCL_RAS_ADDR"}))
      flags += " -x " + shell_quoted(fmt::format("{}={}", name, value));
  }
  return flags;
}

/// Ours, and the vendor's own tool where it has one.
Strings commands_for(const Report& report, const GroupRef& ref) {
  const Result& result = *ref.result;
  const Measurement& measurement = *result.measurement;
  const Group& group = ref.group();
  if (result.run->tool == Tool::own_checks) {
    const Cluster& cluster = *result.run->cluster;
    return {mpirun_on(hosts_named_by(*result.run), cluster.ranks_per_host()) + " " + result.run->command};
  }
  if (!measurement.item.empty()) {
    const std::string host = hosts_for_command(report, group, 1)[0];
    return {fmt::format("ssh {} node_check --only {}", shell_quoted(host), measurement.item)};
  }
  if (measurement.test.is(Scope::collective)) {
    const Shape shape = measurement.shape;
    return {fmt::format("{}{} nccl_matrix --collectives {} --nodes {} --gpus {}",
                        mpirun_on(hosts_for_command(report, group, shape.nodes), shape.gpus_per_node),
                        exported_settings(ref), shell_quoted(measurement.test.name()), shape.nodes,
                        shape.gpus_per_node)};
  }
  if (!measurement.test.is(Scope::rdma)) return {};
  const Strings hosts = hosts_for_command(report, group, 2);
  const std::string test =
      measurement.test.is(Role::reach) ? "ib_write_lat" : shell_quoted(measurement.test.name());
  const Strings ports = group.endpoints.size() == 2
                            ? *group.endpoints
                            : Strings(2, measurement.device.empty() ? "DEVICE" : measurement.device);
  const auto perftest = [&](std::size_t side) {
    const std::size_t colon = ports[side].find(':');
    return fmt::format("ssh {} {} -d {}{}{}", shell_quoted(hosts[side]), test,
                       shell_quoted(ports[side].substr(0, colon)),
                       colon == std::string::npos ? "" : " -i " + shell_quoted(ports[side].substr(colon + 1)),
                       test.ends_with("_bw") ? " --report_gbits -D 5" : "");
  };
  return {fmt::format("{} rdma_matrix --tests {} --host-devices {}", mpirun_on(hosts, 1), test,
                      shell_quoted(fmt::format("{}={},{}={}", hosts[0], ports[0], hosts[1], ports[1]))),
          fmt::format("{} & sleep 2; {} {}", perftest(1), perftest(0), shell_quoted(hosts[1]))};
}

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

Messages serial_lines(const Report& report, const std::vector<const Fault*>& faults) {
  std::map<std::string, std::set<std::string>, decltype(&natural_less)> named(natural_less);
  for (const Fault* fault : faults) {
    for (const Hold& hold : fault->holds) {
      if (hold.status == Verdict::fail && hold.host < report.host_index.count())
        named[report.host_index.name_of(hold.host)];
    }
    if (fault->where.is_in_a_host()) named[fault->where.hosts[0]].insert(fault->where.id);
    for (const Evidence& evidence : fault->evidence) {
      const Group& group = evidence.group();
      for (std::size_t end = 0; end < std::min(group.hosts.size(), group.endpoints.size()); ++end)
        if (named.contains(group.hosts[end])) named[group.hosts[end]].insert(group.endpoints[end]);
    }
  }
  const auto inventory = latest_inventory(report.inputs->runs);
  Messages lines;
  for (const auto& [host, parts] : named) {
    const Strings marks = inventory.contains(host) ? serials_of(*inventory.at(host), parts) : Strings{};
    if (!marks.empty()) lines.push_back(std::string(4, ' ') + tr("{}: {}", host, join(marks)));
  }
  if (!lines.empty()) lines.insert(lines.begin(), {"", tr("Serial numbers, or else UUIDs and GUIDs:")});
  return lines;
}

/// It has one item for each fault, and the commands for that fault's worst figure.
Section letter_to(Party vendor, const Report& report) {
  const bool network = vendor == Party::network_vendor;
  Section section{.title =
                      network ? tr("Request to the network vendor") : tr("Request to the hardware vendor")};
  std::vector<const Fault*> faults;
  Messages points;
  Strings commands;
  const std::string indent(4, ' ');
  for (const Fault& fault : report.faults) {
    if (fault.party != vendor || fault.verdict == Verdict::pass) continue;
    faults.push_back(&fault);
    points.push_back(tr("{}. {}", faults.size(), tr("{}: {}", fault.where.text(), fault.summary)));
    for (const Message& figure : worst_figures_of(fault))
      if (figure != fault.summary) points.push_back(indent + figure);
    for (const std::string& command :
         fault.evidence.empty() ? Strings{} : commands_for(report, fault.evidence[0]))
      add_once(commands, indent + command);
  }
  if (faults.empty()) return section;

  Messages& lines = section.letter;
  lines = {network ? tr("Subject: The fabric does not meet acceptance")
                   : tr("Subject: The nodes do not meet acceptance"),
           ""};
  if (const std::string& name = report.inputs->cluster_name; !name.empty()) lines[0] += tr(" ({})", name);
  if (const Message dates = dates_of(report); !dates.empty()) lines.push_back(dates);
  if (const Message cluster = describe_cluster(report); !cluster.empty()) lines.push_back(cluster);
  if (report.profile) lines.push_back(tr("The limits are those of the profile {}", report.profile->name));
  lines.insert(lines.end(), {"", tr("We cannot accept it until these are resolved:")});
  lines.insert(lines.end(), points.begin(), points.end());
  std::ranges::copy(serial_lines(report, faults), std::back_inserter(lines));
  if (!commands.empty()) lines.insert(lines.end(), {"", tr("To reproduce them:")});
  lines.insert(lines.end(), commands.begin(), commands.end());
  if (contains(join(commands), "HOST1")) {
    lines.push_back(
        tr("Our records do not say which hosts those were, so HOST1 and the like stand for them."));
  }
  lines.insert(lines.end(),
               {"",
                network ? tr("Please check the ports, cables and switches named above, and send us their "
                             "error and congestion counters. Where a target is above what the rails can "
                             "carry, please confirm the design or correct the target.")
                        : tr("Please repair or replace the parts named above, or show us that the figures "
                             "are within the specification."),
                tr("We can send the results, the logs and each host's inventory.")});
  return section;
}

}  // namespace

std::vector<Section> escalation_sections(const Report& report) {
  return {letter_to(Party::network_vendor, report), letter_to(Party::hardware_vendor, report)};
}

}  // namespace shakedown
