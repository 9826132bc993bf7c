
#include "analysis/judge/case_judge.h"
#include "analysis/report/sections.h"
#include "lib/cluster/differences.h"

namespace shakedown {

namespace {

/// Other tools' logs may not name their hosts.
Strings hosts_for_command(const Group& group, int wanted) {
  Strings hosts = group.hosts;
  while (std::ssize(hosts) < wanted) hosts.push_back(fmt::format("HOST{}", hosts.size() + 1));
  return hosts;
}

std::string mpirun_on(const Strings& hosts, int ranks_each) {
  Strings places;
  for (const std::string& host : hosts) places.push_back(fmt::format("{}:{}", host, ranks_each));
  const std::string where = hosts.size() > 8
                                ? fmt::format("--hostfile HOSTFILE --map-by ppr:{}:node", ranks_each)
                                : "--host " + shell_quoted(join(places, ","));
  return fmt::format("mpirun --bind-to none {} -np {}", where, std::ssize(hosts) * ranks_each);
}

/// Ours, and the vendor's own tool where it has one.
Strings commands_for(const Result& result) {
  const Measurement& measurement = *result.measurement;
  const Group& group = *result.group;
  if (!measurement.item.empty()) {
    const std::string program = result.run->tool == Tool::own_checks ? result.run->own_name : "node_check";
    const std::string host = hosts_for_command(group, 1)[0];
    return {fmt::format("ssh {} {} --only {}", shell_quoted(host), shell_quoted(program), measurement.item)};
  }
  if (measurement.test.is(Scope::collective)) {
    const Shape shape = measurement.shape;
    return {fmt::format("{} nccl_matrix --collectives {} --nodes {} --gpus {}",
                        mpirun_on(hosts_for_command(group, shape.nodes), shape.gpus_per_node),
                        shell_quoted(measurement.test.name()), shape.nodes, shape.gpus_per_node)};
  }
  const Strings hosts = hosts_for_command(group, 2);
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

Section letter_to(Blocker::Party owner, const Report& report, const std::vector<Blocker>& blockers) {
  const bool network = owner == Blocker::Party::network;
  Section section{.title =
                      network ? tr("Request to the network vendor") : tr("Request to the hardware vendor")};
  Messages points;
  Strings commands;
  const std::string indent(4, ' ');
  for (const Blocker& blocker : blockers) {
    if (blocker.owner != owner) continue;
    points.push_back(tr("{}. {}", points.size() + 1, blocker.text));
    for (const std::string& command : blocker.result != nullptr ? commands_for(*blocker.result) : Strings{}) {
      add_once(commands, indent + command);
    }
  }
  if (points.empty()) return section;
  for (const Result& result : report.results) {
    if (!network || !unreachable(result) || !result.measurement->test.is(Scope::collective)) continue;
    points.push_back(tr("{}. {} is {}: {}", points.size() + 1, result.subject(),
                        format_quantity(result.value, result.unit()), result.reason));
    add_once(commands, indent + commands_for(result)[0]);
  }

  Messages& lines = section.letter;
  lines = {network ? tr("Subject: The fabric does not meet acceptance")
                   : tr("Subject: The nodes do not meet acceptance"),
           ""};
  if (const Message cluster = describe_cluster(report); !cluster.empty()) lines.push_back(cluster);
  if (report.profile) lines.push_back(tr("The limits are those of the profile {}", report.profile->name));
  lines.insert(lines.end(), {"", tr("We cannot accept it until these are resolved:")});
  lines.insert(lines.end(), points.begin(), points.end());
  if (!commands.empty()) lines.insert(lines.end(), {"", tr("To reproduce them:")});
  lines.insert(lines.end(), commands.begin(), commands.end());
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

std::vector<Section> escalation_sections(const Report& report, const std::vector<Blocker>& blockers) {
  return {letter_to(Blocker::Party::network, report, blockers),
          letter_to(Blocker::Party::hardware, report, blockers)};
}

}  // namespace shakedown
