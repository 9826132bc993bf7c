#include "lib/runner/coordinator/coordinator.h"

#include "lib/cluster/switches/dump.h"
#include "lib/core/files/file.h"
#include "lib/core/process/process.h"
#include "lib/core/secrets.h"
#include "lib/core/version.h"
#include "lib/model/profile/profile_file.h"
#include "lib/runner/coordinator/plan_changes.h"
#include "lib/runner/coordinator/seating.h"
#include "lib/runner/supervisor/probe.h"

namespace shakedown {
namespace {

std::vector<ProbeReport> probe_ranks(RollCall& roll_call, const LaunchWishes& wishes,
                                     const Environment& environment, const Path& unfit_file) {
  const Json order = probe_order(wishes.gpus != GpuUse::none, environment, roll_call.setup_timeout_s());
  const std::vector<Json> replies = roll_call.ask_all(stored_text("looking at the hosts"),
                                                      Request::Type::probe, [&](int) { return Json(order); });
  std::vector<ProbeReport> probes;
  std::vector<Absence> unfit;
  std::string first_failure;
  for (int rank = 0; rank < roll_call.ranks(); ++rank) {
    const Json& reply = replies.begin()[rank];
    if (!reply.is_string()) {
      probes.push_back(reply.get<ProbeReport>());
    } else if (unfit.empty() || unfit.back().host != roll_call.host_of(rank)) {
      unfit.push_back({roll_call.host_of(rank), Absence::Cause::driver_hangs, reply});
      if (first_failure.empty()) first_failure = roll_call.describe_rank(rank) + " " + unfit.back().words;
    }
  }
  if (unfit.empty()) unfit = unfit_hosts(probes, wishes);
  if (!unfit.empty() && !unfit_file.empty()) write_file(unfit_file, to_text(unfit));
  if (!first_failure.empty()) throw Error("{}", first_failure);
  return probes;
}

std::vector<ProbeReport> assumed_probes(const Shape& shape) {
  std::vector<ProbeReport> probes(static_cast<std::size_t>(shape.ranks()));
  for (std::size_t rank = 0; rank < probes.size(); ++rank) {
    const int node = static_cast<int>(rank) / shape.gpus_per_node;
    probes[rank].machine_leader = node * shape.gpus_per_node;
    probes[rank].host.name = fmt::format("node{}", node);
    for (int rail = 0; rail < shape.gpus_per_node; ++rail) {
      probes[rank].host.ports.push_back(
          {fmt::format("rail{}", rail), 1, "ACTIVE", "LinkUp", "InfiniBand", 400});
    }
  }
  return probes;
}

/// A dry run should work on a login node, so it assumes, for planning only, the GPUs it cannot see.
Cluster assumed_cluster(std::vector<ProbeReport> probes, const LaunchWishes& wishes) {
  const bool none = std::ranges::all_of(probes, [](const ProbeReport& s) { return s.host.gpus.empty(); });
  if (wishes.gpus != GpuUse::one_each || !none) return check_launch(probes, wishes);
  for (std::size_t rank = 0; rank < probes.size(); ++rank) {
    probes[rank].host.gpus = {
        {.uuid = std::to_string(rank), .name = "H100 80GB (assumed)", .memory_bytes = 79 * gib}};
  }
  Cluster cluster = check_launch(probes, wishes);
  cluster.warnings.clear();
  return cluster;
}

Cluster imagined_cluster(const Shape& shape, LaunchWishes wishes) {
  if (wishes.gpus == GpuUse::if_present) wishes.gpus = GpuUse::one_each;
  return assumed_cluster(assumed_probes(shape), wishes);
}

Cluster find_cluster(const Program& program, const RunOptions& options, RollCall& roll_call,
                     const Environment& environment) {
  const LaunchWishes wishes{program.gpu_use(), options.rehearsal, options.gpu_order};
  if (options.plan_for) return imagined_cluster(*options.plan_for, wishes);
  if (options.dry_run && options.rehearsal && roll_call.ranks() == 1) {
    return imagined_cluster(*options.rehearsal, wishes);
  }
  const std::vector<ProbeReport> probes = probe_ranks(roll_call, wishes, environment, options.unfit_file);
  return options.dry_run ? assumed_cluster(probes, wishes) : check_launch(probes, wishes);
}

void print_dry_run(const Manifest& manifest, const Program& program, const RunOptions& options) {
  if (options.resume) read_for_resume(options.output, manifest);
  print_briefing(manifest);
  print_estimate(manifest.plan);
  print_cases(manifest, program);
  if (!options.plan_file.empty()) write_file(options.plan_file, to_text(manifest.plan));
  if (!options.rehearsal) return;
  const Plan real = program.plan(imagined_cluster(*options.rehearsal, {program.gpu_use(), {}, {}}));
  print_line(fmt::format("On a real {} cluster the same flags give {}, estimated time {}",
                         options.rehearsal->name(), counted(real.cases.size(), "case"),
                         format_duration(real.estimate_s())));
}

/// Writes a file only when asked to, since it would move real results aside.
ExitCode preflight(Manifest& manifest, const RunOptions& options) {
  print_briefing(manifest);
  print_snapshot(manifest.cluster);
  print_line("The launch checks passed");
  if (!options.output_named) return ExitCode::pass;
  manifest.plan = {.backend = manifest.plan.backend,
                   .omissions = {stored_text("--preflight measures nothing")}};
  const OpenResults snapshot(options, manifest);
  print_next_command(options.output);
  return ExitCode::pass;
}

}  // namespace

ExitCode coordinate(const Program& program, const RunOptions& options, const std::string& command,
                    RollCall& roll_call) {
  Manifest manifest;
  manifest.program = program.name.value;
  manifest.version = version;
  manifest.command = command;
  manifest.started_unix_time = unix_time();
  const Environment variables = relevant_variables(process_environment());
  manifest.environment = recordable_variables(variables);
  if (program.metrics) manifest.metrics = program.metrics();
  std::optional<Profile> profile;
  if (!options.profile.empty()) {
    profile = load_profile(options.profile, {manifest.metrics, {manifest.program}});
    manifest.profile = to_yaml(*profile);
  }
  for (const Path& file : options.topology) manifest.topology.push_back(read_topology_file(file));
  manifest.cluster = find_cluster(program, options, roll_call, variables);
  seat_hosts(manifest);
  manifest.plan = program.plan(manifest.cluster);
  if (!options.rounds.empty()) keep_to_rounds(manifest, options.rounds);
  if (profile) plan_repeated_runs(manifest, *profile);
  if (blocks_of(manifest.plan).empty() && !program.records_skips) {
    const Case& first = manifest.plan.cases.at(0);
    throw Error("nothing in the plan can run. {}: {}", first.name(), first.skip_reason);
  }
  if (options.dry_run) {
    print_dry_run(manifest, program, options);
    return ExitCode::pass;
  }
  if (options.preflight) return preflight(manifest, options);
  std::optional<OpenResults> results;
  roll_call.own_supervisor().use_files([&] { results.emplace(options, manifest); });
  print_briefing(manifest);
  print_estimate(manifest.plan);
  return run_plan(program, options, roll_call, *results);
}

}  // namespace shakedown
