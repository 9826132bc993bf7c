#include "lib/cluster/launch_check.h"

#include <numeric>

#include "lib/cluster/cluster.h"
#include "lib/cluster/kubernetes.h"
#include "lib/cluster/ports.h"
#include "lib/core/error.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(ProbeReport, machine_leader, launch_cpus, host, gpu_problem)

namespace {

using ProbeReports = std::vector<ProbeReport>;

const ProbeReport& seen_by(const ProbeReports& probes, int rank) {
  return probes.at(static_cast<std::size_t>(rank));
}

bool lists_gpu(const std::vector<Gpu>& gpus, const Gpu& wanted) {
  return std::ranges::any_of(gpus, [&](const Gpu& gpu) { return gpu.uuid == wanted.uuid; });
}

void require_same_versions(const ProbeReports& probes) {
  for (const char* fact : {"shakedown", "nccl"}) {
    const auto version_on = [&](const ProbeReport& probe) {
      const auto found = probe.host.facts.find(fact);
      return found == probe.host.facts.end() ? "none" : found->second;
    };
    for (const ProbeReport& other : probes) {
      if (version_on(other) == version_on(probes[0])) continue;
      throw Error("the versions of {} differ: {} on host {}, {} on host {}", fact, version_on(probes[0]),
                  probes[0].host.name, version_on(other), other.host.name);
    }
  }
}

/// One host for each machine, with every GPU that any of its ranks sees.
std::vector<Host> gather_machines(const ProbeReports& probes) {
  std::vector<Host> machines;
  std::map<int, std::size_t> by_leader;
  std::map<std::string, int> name_uses;
  for (int rank = 0; rank < static_cast<int>(probes.size()); ++rank) {
    const ProbeReport& probe = seen_by(probes, rank);
    const auto [entry, first] = by_leader.emplace(probe.machine_leader, machines.size());
    if (first) {
      Host& added = machines.emplace_back(probe.host);
      if (added.facts.contains(in_a_pod_fact) && name_uses.contains(added.name)) {
        throw Error(
            "two pods are on the node {}, so no network lies between them. Put one pod on each node, with "
            "all its GPUs",
            added.name);
      }
      if (const int uses = ++name_uses[added.name]; uses > 1) added.name += fmt::format("#{}", uses);
      added.machine = added.name;
      if (!probe.gpu_problem.empty()) added.facts["gpu_problem"] = probe.gpu_problem;
    }
    Host& machine = machines[entry->second];
    machine.ranks.push_back(rank);
    for (const Gpu& gpu : probe.host.gpus)
      if (!lists_gpu(machine.gpus, gpu)) machine.gpus.push_back(gpu);
  }
  for (Host& machine : machines) std::ranges::stable_sort(machine.gpus, {}, &Gpu::pci_bus_id);
  return machines;
}

void require_a_gpu_each(const ProbeReports& probes) {
  for (std::size_t rank = 0; rank < probes.size(); ++rank) {
    const ProbeReport& probe = probes[rank];
    if (!probe.host.gpus.empty()) continue;
    throw Error(
        "rank {} on host {} sees no GPU ({}). To measure with MPI on host memory instead, pass --backend mpi",
        rank, probe.host.name, probe.gpu_problem);
  }
}

void require_even_hosts(const std::vector<Host>& hosts, bool needs_gpus) {
  for (const Host& host : hosts) {
    if (needs_gpus && host.ranks.size() > host.gpus.size()) {
      throw Error("host {} has {} but shows {}. Start one rank per GPU, or pass --rehearse NxG to share GPUs",
                  host.name, counted(host.ranks.size(), "rank"), counted(host.gpus.size(), "GPU"));
    }
  }
  for (const Host& host : hosts) {
    if (host.ranks.size() != hosts[0].ranks.size()) {
      throw Error(
          "uneven hosts: {} has {} and {} has {}. Use mpirun --map-by ppr:8:node or srun --ntasks-per-node",
          hosts[0].name, counted(hosts[0].ranks.size(), "rank"), host.name, host.ranks.size());
    }
    if (needs_gpus && host.gpus.size() != hosts[0].gpus.size()) {
      throw Error("uneven hosts: {} shows {} and {} shows {}", hosts[0].name,
                  counted(hosts[0].gpus.size(), "GPU"), host.name, host.gpus.size());
    }
  }
}

/// One GPU index for each rank of a host, best first.
std::vector<int> choose_gpus(Cluster& cluster, const std::vector<int>& wished) {
  const Host& model = model_host(cluster);
  std::vector<int> order = wished;
  for (const int index : wished) {
    if (static_cast<std::size_t>(index) < model.gpus.size()) continue;
    throw Error("--gpu-order names GPU {}, but host {} shows {}", index, model.name,
                counted(model.gpus.size(), "GPU"));
  }
  const std::vector<int> by_rails = order_by_rails(model.gpus);
  for (const int index : by_rails) add_once(order, index);
  order.resize(model.ranks.size());

  Strings unlike;
  for (const Host& host : cluster.hosts) {
    if (order_by_rails(host.gpus) != by_rails) unlike.push_back(host.name);
  }
  if (!unlike.empty()) {
    cluster.warnings.push_back(
        stored_text("the rails of {} lie differently from those of {}, whose GPU choice is used",
                    join_some(unlike), model.name));
  }
  if (order.size() < model.gpus.size()) {
    cluster.warnings.push_back(
        stored_text("only {} of the {} GPUs of each host are tested; start one rank per GPU", order.size(),
                    model.gpus.size()));
  }
  return order;
}

/// To the first of the `idle` ranks that sees it, which takes the host's next slot and is returned.
std::optional<int> give_gpu(Cluster& cluster, const ProbeReports& probes, Host& host, int index,
                            std::vector<int>& idle) {
  const Gpu& gpu = host.gpus[static_cast<std::size_t>(index)];
  for (const int rank : idle) {
    if (!lists_gpu(seen_by(probes, rank).host.gpus, gpu)) continue;
    cluster.ranks[static_cast<std::size_t>(rank)].gpu = index;
    std::erase(idle, rank);
    return host.ranks.emplace_back(rank);
  }
  return std::nullopt;
}

void assign_gpus(Cluster& cluster, const ProbeReports& probes, const std::vector<int>& wished) {
  const std::vector<int> order = choose_gpus(cluster, wished);
  std::vector<int> ascending = order;
  std::ranges::sort(ascending);
  cluster.slot_order.clear();
  for (const int index : order) {
    cluster.slot_order.push_back(static_cast<int>(std::ranges::find(ascending, index) - ascending.begin()));
  }
  bool hidden_peers = false;
  for (Host& host : cluster.hosts) {
    std::vector<int> idle = std::exchange(host.ranks, {});
    for (const int index : ascending) {
      const std::optional<int> taker = give_gpu(cluster, probes, host, index, idle);
      if (!taker) throw Error("host {}: no rank that is still free can see GPU {}", host.name, index);
      hidden_peers = hidden_peers || seen_by(probes, *taker).host.gpus.size() < ascending.size();
    }
  }
  if (hidden_peers) {
    cluster.warnings.push_back(
        stored_text("ranks cannot see each other's GPUs (--gpus-per-task?), which can rule out NVLink peer "
                    "access; prefer --gpus-per-node"));
  }
}

/// Each GPU goes to the first free rank that sees it. The ranks that get one take the first slots.
void hand_out_gpus(Cluster& cluster, const ProbeReports& probes) {
  for (Host& host : cluster.hosts) {
    std::vector<int> idle = std::exchange(host.ranks, {});
    for (int index = 0; index < std::ssize(host.gpus); ++index) give_gpu(cluster, probes, host, index, idle);
    host.ranks.insert(host.ranks.end(), idle.begin(), idle.end());
  }
}

void arrange_rehearsal(Cluster& cluster, const ProbeReports& probes, const Shape& shape) {
  if (static_cast<std::size_t>(shape.ranks()) != probes.size()) {
    throw Error("--rehearse {} needs {} ranks, and the job has {}", shape.name(), shape.ranks(),
                probes.size());
  }
  const std::vector<Host> machines = std::exchange(cluster.hosts, {});
  std::map<std::string, int> gpu_users;
  for (const Host& machine : machines) {
    for (std::size_t local = 0; local < machine.ranks.size(); ++local) {
      if (cluster.hosts.empty() ||
          static_cast<int>(cluster.hosts.back().ranks.size()) == shape.gpus_per_node) {
        const std::string name = fmt::format("{}/{}", machine.name, cluster.hosts.size());
        cluster.hosts.push_back({name, machine.name, {}, machine.ports, machine.facts, {}});
      }
      Host& host = cluster.hosts.back();
      const int rank = machine.ranks[local];
      host.ranks.push_back(rank);
      const std::vector<Gpu>& visible = seen_by(probes, rank).host.gpus;
      if (visible.empty()) continue;
      cluster.ranks[static_cast<std::size_t>(rank)].gpu = static_cast<int>(host.gpus.size());
      host.gpus.push_back(visible[local % visible.size()]);
      cluster.ranks_per_gpu = std::max(cluster.ranks_per_gpu, ++gpu_users[host.gpus.back().uuid]);
    }
  }
  cluster.rehearsal = true;
}

}  // namespace

Cluster check_launch(const ProbeReports& probes, const LaunchWishes& wishes) {
  const bool needs_gpus = wishes.gpus == GpuUse::one_each;
  if (needs_gpus) require_a_gpu_each(probes);
  require_same_versions(probes);
  Cluster cluster;
  cluster.hosts = gather_machines(probes);
  for (const ProbeReport& probe : probes) cluster.ranks.push_back({0, -1, probe.launch_cpus});
  if (wishes.rehearsal) {
    arrange_rehearsal(cluster, probes, *wishes.rehearsal);
  } else {
    require_even_hosts(cluster.hosts, needs_gpus);
  }
  cluster.slot_order.resize(cluster.hosts[0].ranks.size());
  std::iota(cluster.slot_order.begin(), cluster.slot_order.end(), 0);
  if (needs_gpus && !wishes.rehearsal) {
    assign_gpus(cluster, probes, wishes.gpu_order);
  } else if (!wishes.gpu_order.empty()) {
    throw Error("--gpu-order has no meaning in a rehearsal or without GPUs, and is for nccl_matrix alone");
  } else if (wishes.gpus == GpuUse::if_present && !wishes.rehearsal) {
    hand_out_gpus(cluster, probes);
  }
  for (int index = 0; index < cluster.host_count(); ++index) {
    for (const int rank : cluster.host(index).ranks) {
      cluster.ranks[static_cast<std::size_t>(rank)].host = index;
    }
  }
  return cluster;
}

std::vector<Absence> unfit_hosts(const ProbeReports& probes, const LaunchWishes& wishes) {
  if (wishes.rehearsal) return {};
  const std::vector<Host> hosts = gather_machines(probes);
  std::vector<Absence> unfit;
  std::map<std::string, Strings> by_versions;
  for (const Host& host : hosts) {
    if (wishes.gpus == GpuUse::one_each && host.gpus.size() < host.ranks.size()) {
      const std::string problem = host.gpus.empty() ? ": " + host.gpu_problem() : "";
      unfit.push_back(
          {host.name, Absence::Cause::gpus,
           stored_text("it shows {} of {} GPUs{}", host.gpus.size(), host.ranks.size(), problem)});
      continue;
    }
    std::map<std::string, std::string> facts = host.facts;
    by_versions[fmt::format("Shakedown {}, NCCL {}", facts["shakedown"],
                            facts.try_emplace("nccl", "none").first->second)]
        .push_back(host.name);
  }
  if (by_versions.empty()) return {};
  const auto usual =
      std::ranges::max_element(by_versions, {}, [](const auto& entry) { return entry.second.size(); });
  for (const auto& [versions, names] : by_versions) {
    for (const std::string& name : versions == usual->first ? Strings{} : names) {
      unfit.push_back({name, Absence::Cause::programs,
                       stored_text("it has {}, and the others {}", versions, usual->first)});
    }
  }
  return unfit;
}

std::optional<std::string> launcher_mismatch(const Environment& environment, std::optional<int> world_size) {
  const bool wired = environment.contains("PMIX_RANK") || environment.contains("PMI_RANK") ||
                     environment.contains("OMPI_COMM_WORLD_SIZE");
  if (world_size ? *world_size > 1 : wired) return std::nullopt;
  // Under mpirun, Slurm's count is that of Open MPI's daemons, so the first variable found decides.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    if (to_unsigned(found->second).value_or(1) <= 1) return std::nullopt;
    return fmt::format(
        "the launcher started {} tasks ({}), but the MPI world has 1 rank: the launcher and the MPI library "
        "do not match. Use this library's mpirun, or srun --mpi=pmix",
        found->second, name);
  }
  return std::nullopt;
}

void require_same_hardware(const Cluster& before, const Cluster& now) {
  if (before.ranks.size() != now.ranks.size() || before.hosts.size() != now.hosts.size()) {
    throw Error("it was run by {} on {}, and this job has {} on {}", counted(before.ranks.size(), "rank"),
                counted(before.hosts.size(), "host"), now.ranks.size(), now.hosts.size());
  }
  const auto uuid = [](const Gpu* gpu) { return gpu == nullptr ? "no GPU" : gpu->uuid; };
  for (int rank = 0; rank < static_cast<int>(now.ranks.size()); ++rank) {
    if (before.host_of(rank).name != now.host_of(rank).name) {
      throw Error("rank {} was on host {} and is now on {}", rank, before.host_of(rank).name,
                  now.host_of(rank).name);
    }
    if (uuid(before.gpu_of(rank)) != uuid(now.gpu_of(rank))) {
      throw Error("rank {} on host {} had {} and now has {}", rank, now.host_of(rank).name,
                  uuid(before.gpu_of(rank)), uuid(now.gpu_of(rank)));
    }
  }
}

}  // namespace shakedown
