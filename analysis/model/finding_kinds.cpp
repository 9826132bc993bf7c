#include "analysis/model/run.h"

namespace shakedown {

std::span<const FindingTraits> finding_kinds() {
  static const auto rows = [] {
    using enum Action;
    using enum FindingTraits::Rank;
    const Message fix_cable = tr("Have the cable repaired, as the list under Fabric says");
    const Message capture = tr("capture the topology again, and give it with --retest");
    const Message check_path = tr("Check the cables, ports and switches on that path");
    return std::to_array<FindingTraits>({
        {"hung_job", fact, retest, tr("hung job"),
         tr("A job's log or dumps show that its ranks waited in a collective until they timed out"),
         tr("Run node_check on that host. If it passes, look at what the program did on that rank"),
         tr("run a collective on those hosts")},
        {"known_error", fact, retest, tr("known error"),
         tr("A log has an error message whose meaning is known"), "",
         tr("run a test that could show the error again, on the same hosts and port")},
        {"not_measured", fact, configure, tr("host not tested"),
         tr("A host could not be tested for a reason other than its hardware, such as a refused login"), "",
         tr("run a test on that host")},
        {"transport_downgrade", fact, configure, tr("slower transport"),
         tr("The hosts have RDMA, but NCCL used sockets or ran without GPUDirect"),
         tr("Restore RDMA and GPUDirect before judging any speed")},
        {"miswired", fact, repair, tr("cable in the wrong port"),
         tr("A cable leads to the wrong switch, or Slurm's topology disagrees with the cables"), fix_cable,
         capture},
        {"missing_link", fact, repair, tr("missing cable"),
         tr("A switch has fewer uplinks than its peers, or a host lacks a cable that its neighbours have"),
         fix_cable, capture},
        {"degraded_link", fact, repair, tr("degraded link"),
         tr("A link is not active, has counted errors, or runs at a lower rate than its peers"), fix_cable,
         capture},
        {"target_unreachable", fact, configure, tr("target out of reach"),
         tr("A limit asks for more than the hardware could ever carry"),
         tr("Agree a target that fits the hardware, or add rails")},
        {"missing_part", fact, repair, tr("missing memory or drive"),
         tr("A host has less memory, or fewer drives, than most hosts of its model")},
        {"suspect_host", suspect, repair, tr("faulty host"),
         tr("A host is slow or crashes with partners that do well with others, or it stopped answering"),
         tr("Take the host out of service, and run node_check on it"), tr("run a test on that host")},
        {"suspect_switch", suspect, repair, tr("slow switch or uplinks"),
         tr("Pairs of hosts are slow whenever they use one leaf switch, or its uplinks"), check_path},
        {"suspect_cable", suspect, repair, tr("slow cable"),
         tr("Pairs of hosts are slow whenever their route takes one cable between switches"), check_path},
        {"suspect_link", suspect, repair, tr("slow path"),
         tr("Two hosts, or two groups of hosts, are slow with each other, and no single part explains it"),
         check_path},
        {"suspect_rail", suspect, repair, tr("faulty port or rail"),
         tr("One port of a host, or a whole rail, is down or slower than the others"),
         tr("Check the adapter, its cable and the switch port")},
        {"suspect_gpu", suspect, repair, tr("slow GPU"),
         tr("One GPU is slow in a training step, so the other ranks wait for it"),
         tr("Check that GPU's cooling, clock and power limit")},
        {"environment_differs", remark, configure, tr("different set-up"),
         tr("Versions, settings or hardware differ between hosts, from the baseline, or from the profile")},
        {"warning", remark, accept, tr("warning"),
         tr("A setting of a host costs speed, or a part shows signs of wear. The host can still pass")},
        {"launch_warning", remark, configure, tr("launch warning"),
         tr("A program warned of something as it started, such as GPUs that were left untested")},
        {"nvls_off", remark, configure, tr("NVLS is off"),
         tr("NCCL could not use NVLS on a machine that should have it, and no setting turned it off"),
         tr("Check the fabric manager")},
        {"busbw_above_rails", remark, accept, tr("bus bandwidth above the rails"),
         tr("The bus bandwidth is more than the sum of the rails. That is normal for an allreduce")},
        {"best_concurrency", remark, accept, tr("best number of jobs"),
         tr("The number of training jobs on one GPU that gave the highest total rate")},
        {"fastest_batch", remark, accept, tr("fastest batch size"),
         tr("The batch size that processed samples fastest")},
        {"port_not_a_rail", remark, accept, tr("port not tested"),
         tr("A port was taken to be unused, or for storage or management, and was not tested as a rail")},
        {"improvement", remark, accept, tr("better than the baseline"),
         tr("A case gives better figures than in the baseline")},
        {"regression", remark, retest, tr("worse than the baseline"),
         tr("A case gives worse figures than in the baseline")},
        {"not_compared", remark, retest, tr("not compared"),
         tr("A baseline or a history has nothing to compare with, or a retest did not close a fault")},
        {"bandwidth_collapse", remark, retest, tr("bandwidth collapse"),
         tr("At some large message size, the bandwidth is less than half of its peak")},
        {"low_share", remark, retest, tr("far below the ceiling"),
         tr("A bandwidth is less than a quarter of what the hardware can carry")},
        {"marginal", remark, retest, tr("narrow miss"),
         tr("A limit was missed by at most 1%, or by no more than the noise, up to 5%")},
        {"inconsistent_input", remark, retest, tr("inconsistent input"),
         tr("A log contradicts itself, or a figure is more than the hardware could carry")},
        {"port_errors", remark, retest, tr("port errors"),
         tr("A port's error or retransmission counters rose. Congestion can do that too")},
        {"oversubscribed", remark, retest, tr("oversubscribed spine"),
         tr("The uplinks carry less than the hosts under them can send"),
         tr("Compare the spine with its design, and check the routing"), capture},
        {"rail_imbalance", remark, retest, tr("uneven rails"),
         tr("With every GPU in use, one rail sent at most half as much as another")},
        {"outlier", remark, retest, tr("far from its peers"),
         tr("A GPU, a host or a group of hosts is much slower or hotter than its peers")},
        {"drift", remark, retest, tr("slower than it used to be"),
         tr("A host has lost at least 3% since the earlier runs given with --history")},
        {"flaky", fact, repair, tr("intermittent fault"),
         tr("A fault came back after a retest had closed it"),
         tr("Have a part replaced, and retest the host"),
         tr("replace the part and retest it, or begin a whole new run")},
        {"too_noisy", remark, retest, tr("too noisy to tell"),
         tr("The results scatter so much that a slow host would not stand out")},
        {"incident", remark, retest, tr("event in the soak"),
         tr("Something slowed down or failed during the soak. The finding gives the time and the part")},
        {"cannot_locate", remark, retest, tr("cannot tell which host"),
         tr("A search had only two hosts, so it cannot tell which of them is slow")},
    });
  }();
  static_assert(std::tuple_size_v<decltype(rows)> ==
                static_cast<std::size_t>(FindingKind::cannot_locate) + 1);
  return rows;
}

const FindingTraits& traits_of(FindingKind kind) { return finding_kinds()[static_cast<std::size_t>(kind)]; }

Action action_of(const Finding& finding) {
  const bool is_a_guess = finding.is_suspect() && finding.confidence == Confidence::low;
  return finding.action.value_or(is_a_guess ? Action::retest : traits_of(finding.kind).action);
}

void Finding::add(const Evidence& group, bool blocks) {
  evidence.push_back(group);
  if (!blocks) return;
  if (!blocks_pass) blocks_pass.emplace();
  blocks_pass->insert(blocks_pass->end(), group.group().hosts.begin(), group.group().hosts.end());
}

}  // namespace shakedown
