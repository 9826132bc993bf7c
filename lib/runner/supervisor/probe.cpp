#include "lib/runner/supervisor/probe.h"

#include "lib/cluster/nccl_settings.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/core/version.h"
#include "lib/runner/supervisor/job_run.h"

namespace shakedown {
namespace {

Json look_around(const Program& program, const Job& job, JobContext& context) {
  ProbeReport probe;
  probe.launch_cpus = allowed_cpus();
  pin_to_cpus("");
  if (job.purpose == Job::Purpose::probe_with_gpus) {
    context.begin_step(stored_text("looking for GPUs"));
    try {
      program.find_gpus(probe.host);
    } catch (const Error& error) {
      probe.gpu_problem = error.what();
    }
  }
  context.begin_step(stored_text("reading the host's inventory"));
  add_system_snapshot(probe.host, program.root);
  add_serials(probe.host, program.root);
  add_process_snapshot(probe.host);
  mark_excluded_ports(probe.host);
  add_locality(probe.host);
  return probe;
}

}  // namespace

Order probe_order(bool needs_gpus, const Environment& environment, double timeout_s) {
  return {.job = {needs_gpus ? Job::Purpose::probe_with_gpus : Job::Purpose::probe},
          .environment = environment,
          .timeout_s = timeout_s};
}

JobHandler worker_handler(const Program& program) {
  return [&program, pinned = false](const Job& job, JobContext& context) mutable {
    if (job.purpose >= Job::Purpose::probe) return look_around(program, job, context);
    const bool first = !std::exchange(pinned, true);
    if (first) pin_to_cpus(job.cpus);
    Json details = program.job_handler(job, context);
    if (first) details["cpus"] = allowed_cpus();
    return details;
  };
}

Json probe_reply(const Entry& outcome, const Messenger& messenger) {
  if (outcome.event.kind != EventKind::completed) return describe_failure(outcome);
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
