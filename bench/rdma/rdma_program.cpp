#include "bench/programs.h"
#include "bench/rdma/rdma.h"
#include "lib/cluster/nccl_settings.h"

namespace shakedown {

namespace {

OwnPorts own_ports(const Manifest& manifest, const Case& planned, int rank) {
  const Host& host = manifest.cluster.host_of(rank);
  const auto index = static_cast<std::size_t>(manifest.cluster.ranks[static_cast<std::size_t>(rank)].host);
  OwnPorts own{host.name};
  own.nccl = nccl_settings_of(host);
  std::erase_if(own.nccl, [](const auto& setting) { return !setting.first.starts_with("NCCL_IB_"); });
  for (const Gpu& gpu : host.gpus) own.addresses[gpu.uuid] = gpu.pci_bus_id;
  for (const Flow& flow : planned.parameters.get<RdmaCase>().flows) {
    for (const int rail : {flow.first_rail, flow.last_rail}) {
      own.ports[rail] = manifest.plan.rails.at(static_cast<std::size_t>(rail)).ports[index];
      const Port* port = host.port(own.ports[rail]);
      for (const Gpu& gpu : host.gpus) {
        if (!own.gpus.contains(rail) || (port != nullptr && port->nearest_gpu == gpu.pci_bus_id)) {
          own.gpus[rail] = gpu.uuid;
        }
      }
    }
  }
  return own;
}

std::string describe_rdma(const Case& planned) {
  const auto settings = planned.parameters.get<RdmaCase>();
  return describe_sizes(settings.sizes) + (settings.gpu_memory ? " in GPU memory" : "");
}

Headline summarize_rdma(const Case& planned, const Trials& trials) {
  const Test test(planned.test);
  if (test.is(Role::reach)) return {};
  const bool latency = test.is_latency();
  const auto settings = planned.parameters.get<RdmaCase>();
  const std::vector<std::uint64_t>& sizes = settings.sizes;
  double worst = unknown;
  Headline headline;
  for (const Trial* trial : trials) {
    double total = 0;
    for (const Sample& reading : trial->readings) {
      if (reading.series == 0 && reading.bytes == (latency ? sizes.front() : sizes.back())) {
        total += reading.value;
      }
    }
    if (total > 0) worst = latency ? std::fmax(worst, total) : std::fmin(worst, total);
  }
  headline.text = fmt::format("{:>8} {}{}", format_figure(worst), test->unit, worst_of(trials));
  if (settings.flows.size() == 1 && !settings.side && has(Strings{"one_rail", "loopback"}, settings.pattern))
    headline.figures = {{test, worst, sizes.back()}};
  return headline;
}

}  // namespace

Program rdma_program() {
  const auto sweep = std::make_shared<RdmaSweep>();
  const auto plan = [sweep](const Cluster& cluster) {
    for (const Host& host : cluster.hosts) {
      if (!sweep->settings.gpu_memory || !host.gpus.empty()) continue;
      throw Error("--memory gpu needs a GPU, and host {} has none ({})", host.name, host.gpu_problem());
    }
    return plan_rdma(*sweep, cluster);
  };
  return {
      .name = "rdma_matrix",
      .introduction = {"Measures and checks RDMA write, read and send on every rail, in both directions.\n"
                       "One rank per host is enough.",
                       {"mpirun --hostfile hosts --map-by ppr:1:node rdma_matrix && analyze results.h5"}},
      .options = sweep->options(),
      // Even with host memory, since the GPU model picks the profile.
      .gpu_use = [] { return GpuUse::if_present; },
      .plan = plan,
      .spare_round = retest_round,
      .own_parameters = own_ports,
      .describe = describe_rdma,
      .summarize = summarize_rdma,
      .find_gpus = SHAKEDOWN_IF_CUDA(find_cuda_gpus),
      .job_handler = rdma_handler()};
}

int run_rdma_matrix(int argc, char** argv) { return run_program(rdma_program(), argc, argv); }

}  // namespace shakedown
