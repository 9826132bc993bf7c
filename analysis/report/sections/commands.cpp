#include "analysis/model/conditions.h"
#include "analysis/report/sections.h"
#include "lib/core/host_list.h"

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
Strings commands_to_repeat(const Report& report, const GroupRef& ref) {
  const Result& result = *ref.result;
  const Measurement& measurement = *result.measurement;
  const Group& group = ref.group();
  if (result.run->tool == Tool::own_checks) {
    const Cluster& cluster = *result.run->cluster;
    return {mpirun_on(hosts_named_by(*result.run), cluster.ranks_per_host()) + " " + result.run->command};
  }
  if (!measurement.item.empty()) {
    const std::string host = hosts_for_command(report, group, 1)[0];
    return {fmt::format("ssh {} node_check{}", shell_quoted(host),
                        measurement.test->needs_load ? "" : " --only " + measurement.item)};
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
  const bool in_gpu_memory = measurement.label == gpu_memory_label;
  const std::string pattern =
      has(Strings{"all_rails", "bidirectional"}, measurement.variant) ? measurement.variant : "";
  const std::string ours =
      fmt::format("{} rdma_matrix --tests {}{}{}{}", mpirun_on(hosts, 1), test,
                  pattern.empty() ? "" : " --patterns " + pattern, in_gpu_memory ? " --memory gpu" : "",
                  pattern == "all_rails"
                      ? ""
                      : " --host-devices " +
                            shell_quoted(fmt::format("{}={},{}={}", hosts[0], ports[0], hosts[1], ports[1])));
  if (in_gpu_memory || !pattern.empty()) return {ours};
  return {ours, fmt::format("{} & sleep 2; {} {}", perftest(1), perftest(0), shell_quoted(hosts[1]))};
}

}  // namespace

Strings commands_for(const Report& report, const Fault& fault) {
  Strings commands = fault.evidence.empty() ? Strings{} : commands_to_repeat(report, fault.evidence[0]);
  if (!commands.empty()) return commands;
  const auto is_in_the_cabling = [&](std::size_t place) { return report.findings[place].task.has_value(); };
  if (std::ranges::any_of(fault.findings, is_in_the_cabling) || fault.where.kind == Location::Kind::spine)
    return {"ibnetdiscover; ibqueryerrors"};
  if (fault.where.is_in_a_host())
    return {fmt::format("ssh {} node_check --config quick", shell_quoted(fault.where.hosts[0]))};
  if (fault.hosts.size() < 2) return {};
  return {fmt::format("shakedown-accept --quick --hosts {}", shell_quoted(host_list(fault.hosts)))};
}

}  // namespace shakedown
