
#include <fmt/ranges.h>

#include "lib/cluster/differences.h"
#include "lib/core/host_list.h"
#include "lib/model/tuning.h"
#include "lib/plan/blame.h"
#include "lib/runner/coordinator/coordinator.h"
#include "lib/runner/coordinator/rehearsal.h"

namespace shakedown {
namespace {

void print_neighbours(const Cluster& cluster) {
  for (const auto& [clique, members] : hosts_by_clique(cluster))
    print_line(fmt::format("NVLink joins {} (domain and clique {})", host_list(members), clique));
  Strings leaves;
  for (const std::vector<int>& leaf : LeafMap{cluster.leaves}.hosts_by_leaf()) {
    Strings members;
    for (const int host : leaf) members.push_back(cluster.host(host).name);
    if (cluster.leaves.begin()[leaf[0]] >= 0) leaves.push_back(host_list(members));
  }
  if (!leaves.empty()) print_line("Hosts that share a leaf: " + join_some(leaves, 4).english());
}

}  // namespace

void print_briefing(const Manifest& manifest) {
  const Cluster& cluster = manifest.cluster;
  const Plan& plan = manifest.plan;
  Strings hosts;
  for (const Host& host : cluster.hosts) hosts.push_back(host.name);
  const Gpu* gpu = cluster.first_gpu();
  print_line(fmt::format("{} {}: {} x {} {} ({}), {} backend", manifest.program, manifest.version,
                         counted(hosts.size(), "host"), cluster.ranks_per_host(),
                         gpu != nullptr ? gpu->name : "ranks", join_some(hosts, 4).english(), plan.backend));
  if (cluster.rehearsal) {
    print_line("REHEARSAL: the nodes are pretended, so the speeds say nothing about a cluster");
  }
  if (cluster.ranks_per_gpu > 1) {
    print_line(rehearses_true_nodes(cluster, manifest.environment)
                   ? "The ranks of a node talk peer to peer, and the nodes over sockets"
                   : "All ranks talk over sockets. With NCCL 2.30 or later under MPS, those of a node would "
                     "talk peer to peer");
  }
  if (plan.runs_in_supervisor()) print_line("MPI BACKEND: host memory is measured, not GPUs");
  if (plan.uses(Backend::nccl) && gpu != nullptr && !cluster.rehearsal && cluster.ranks_per_host() > 1) {
    std::vector<int> order;
    for (const int slot : cluster.slot_order) {
      const int rank = cluster.hosts[0].ranks[static_cast<std::size_t>(slot)];
      order.push_back(cluster.ranks[static_cast<std::size_t>(rank)].gpu);
    }
    print_line(fmt::format("A shape of G GPUs per node uses the first G of GPUs {}", fmt::join(order, ",")));
  }
  print_neighbours(cluster);
  for (const std::string& note : plan.notes) print_line("Note: " + note);
  for (const std::string& warning : cluster.warnings) print_line("Warning: " + warning);
  for (const Difference& difference : compare_hosts(cluster).differences) {
    print_line(fmt::format("Warning: on {}, {}", join_some(difference.hosts).english(),
                           difference.message.english()));
  }
  for (const std::string& omission : plan.omissions) print_line("Cannot run: " + omission);
  Strings reasons;
  for (const Case& planned : plan.cases) {
    if (planned.skip_reason.empty()) continue;
    add_once(reasons,
             (planned.readings ? planned.name() : planned.shape().name()) + ": " + planned.skip_reason);
  }
  for (const std::string& reason : reasons) print_line("Cannot run " + reason);
}

void print_estimate(const Plan& plan) {
  print_line(fmt::format("Plan: {}, estimated time {}", counted(plan.cases.size(), "case"),
                         format_duration(plan.estimate_s())));
}

void print_cases(const Manifest& manifest, const Program& program) {
  std::set<std::string> repeats;
  for (const Case& planned : manifest.plan.cases) {
    // The plan holds a repeat for each setting, of which only the best is run.
    if (planned.label.starts_with(repeat_label) && !repeats.insert(planned.name()).second) continue;
    if (!planned.skip_reason.empty()) {
      print_line(fmt::format("  {:<28} skipped: {}", planned.name(), planned.skip_reason));
      continue;
    }
    const Tiling& tiling = manifest.plan.tilings.at(planned.tiling);
    Strings rounds;
    if (!tiling.rounds.empty()) {
      rounds.push_back(fmt::format("{} of {}", counted(tiling.rounds.size(), "round"),
                                   counted(tiling.groups_in(tiling.rounds[0]), "group")));
    }
    if (const std::size_t further = tiling.spare_rounds + planned.retests; further > 0) {
      rounds.push_back(fmt::format("up to {} as needed", counted(further, "round")));
    }
    const std::string covers = planned.also_covers.empty() ? "" : "  also for " + join(planned.also_covers);
    print_line(
        fmt::format("  {:<28} {:<22} {:<28} {:>7}{}", planned.name(), join(rounds), program.describe(planned),
                    format_duration(planned.estimate_s * static_cast<double>(tiling.rounds.size())), covers));
  }
}

void print_snapshot(const Cluster& cluster) {
  print_line(cluster.hosts.size() > 1 ? "Most hosts have:" : "The host has:");
  for (const auto& [name, value] : compare_hosts(cluster).usual)
    print_line(fmt::format("  {:<24} {}", name, value));
}

void print_next_command(const Path& output) {
  const std::string path = output.string().starts_with('-') ? "./" + output.string() : output.string();
  print_line("Results are in " + path);
  print_line("Judge them with: analyze " + shell_quoted(path));
}

}  // namespace shakedown
