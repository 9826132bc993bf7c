#include "lib/runner/coordinator/rehearsal.h"

namespace shakedown {
namespace {

constexpr const char* shared_gpu_variable = "NCCL_MULTI_RANK_GPU_ENABLE";

}  // namespace

bool rehearses_true_nodes(const Cluster& cluster, const Environment& environment) {
  Environment facts = cluster.hosts[0].facts;
  const auto asked = environment.find(shared_gpu_variable);
  const bool wanted = asked == environment.end() ? facts["mps"] == "on" : asked->second != "0";
  return cluster.ranks_per_gpu > 1 && wanted && !natural_less(facts["nccl"], "2.30");
}

Environment rehearsal_environment(const Cluster& cluster, int rank, Environment environment) {
  const bool sharing = cluster.ranks_per_gpu > 1;
  const bool true_nodes = rehearses_true_nodes(cluster, environment);
  environment["NCCL_HOSTID"] =
      sharing && !true_nodes ? fmt::format("rehearsal-rank-{}", rank) : cluster.host_of(rank).name;
  if (sharing) {
    environment.try_emplace("NCCL_IB_DISABLE", "1");
    // The driver makes the contexts of one GPU in turn, and most of that time goes on their work queues.
    environment.try_emplace("CUDA_DEVICE_MAX_CONNECTIONS", "1");
  }
  if (true_nodes) {
    environment[shared_gpu_variable] = "1";
    // The ranks' kernels wait for each other, so all must fit on the GPU at once.
    environment.try_emplace("NCCL_MAX_CTAS", std::to_string(std::clamp(64 / cluster.ranks_per_gpu, 1, 4)));
  }
  if (cluster.hosts.front().machine == cluster.hosts.back().machine)
    environment.try_emplace("NCCL_SOCKET_IFNAME", "lo");
  return environment;
}

}  // namespace shakedown
