#include "lib/runner/supervisor/probe.h"

#include "lib/cluster/launch_check.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/cluster/probe/topology.h"
#include "lib/core/version.h"

namespace shakedown {
namespace {

constexpr const char* probe_test = "probe";

Json look_around(const Program& program, const Job& job, JobContext& context) {
  ProbeReport probe;
  probe.launch_cpus = allowed_cpus();
  pin_to_cpus("");
  if (job.parameters.at("gpus")) {
    context.begin_step("looking for GPUs");
    try {
      program.find_gpus(probe.host);
    } catch (const Error& error) {
      probe.gpu_problem = error.what();
    }
  }
  context.begin_step("reading the host's inventory");
  add_system_snapshot(probe.host);
  add_process_snapshot(probe.host);
  add_locality(probe.host);
  return probe;
}

}  // namespace

Order probe_order(bool needs_gpus, const Environment& environment, double timeout_s) {
  Order order;
  order.job.test = probe_test;
  order.job.parameters = {{"gpus", needs_gpus}};
  order.environment = environment;
  order.timeout_s = timeout_s;
  return order;
}

JobHandler worker_handler(const Program& program) {
  return [&program, handler = program.job_handler(), pinned = false](const Job& job,
                                                                     JobContext& context) mutable {
    if (job.test == probe_test) return look_around(program, job, context);
    const bool first = !std::exchange(pinned, true);
    if (first) pin_to_cpus(job.cpus);
    Json details = handler(job, context);
    if (first) details["cpus"] = allowed_cpus();
    return details;
  };
}

Json probe_reply(const Entry& outcome, const Messenger& messenger) {
  if (outcome.event.kind != EventKind::completed) {
    return {{"problem", fmt::format("failed while {}: {}", outcome.details.value("step", ""),
                                    outcome.details.value("message", ""))}};
  }
  auto probe = outcome.details.get<ProbeReport>();
  probe.machine_leader = messenger.machine_leader();
  probe.host.name = messenger.host_of(messenger.rank());
  auto& facts = probe.host.facts;
  facts["shakedown"] = version;
  facts["mpi"] = Messenger::library_version();
  if (messenger.rank() != messenger.machine_leader()) {
    probe.host.ports.clear();
    std::erase_if(facts, [](const auto& fact) { return fact.first != "shakedown" && fact.first != "nccl"; });
  }
  return probe;
}

}  // namespace shakedown
