#include "lib/runner/supervisor/probe.h"

#include "lib/cluster/launch_check.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/cluster/probe/topology.h"
#include "lib/core/version.h"

namespace shakedown {
namespace {

constexpr const char* probe_test = "probe";

Json look_around(const Program& program, const Job& job, JobContext& context) {
  Sighting sighting;
  sighting.launch_cpus = allowed_cpus();
  pin_to_cpus("");
  if (job.parameters.at("gpus")) {
    context.begin_step("looking for GPUs");
    try {
      program.find_gpus(sighting.host);
    } catch (const Error& error) {
      sighting.gpu_problem = error.what();
    }
  }
  context.begin_step("reading the host's inventory");
  add_system_snapshot(sighting.host);
  add_process_snapshot(sighting.host);
  add_locality(sighting.host);
  return sighting;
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

Json probe_reply(const Entry& outcome, const Post& post) {
  if (outcome.event.kind != EventKind::completed) {
    return {{"problem", fmt::format("failed while {}: {}", outcome.details.value("step", ""),
                                    outcome.details.value("message", ""))}};
  }
  auto sighting = outcome.details.get<Sighting>();
  sighting.machine_leader = post.machine_leader();
  sighting.host.name = post.host_of(post.rank());
  auto& facts = sighting.host.facts;
  facts["shakedown"] = version;
  facts["mpi"] = Post::library_version();
  if (post.rank() != post.machine_leader()) {
    sighting.host.ports.clear();
    std::erase_if(facts, [](const auto& fact) { return fact.first != "shakedown" && fact.first != "nccl"; });
  }
  return sighting;
}

}  // namespace shakedown
