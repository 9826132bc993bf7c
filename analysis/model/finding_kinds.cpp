#include "analysis/model/run.h"

namespace shakedown {

const FindingTraits& traits_of(FindingKind kind) {
  static const auto rows = [] {
    using enum Action;
    using enum FindingTraits::Rank;
    const Message mend_cable = tr("Have the cable mended as the list under Fabric says");
    const Message capture = tr("capture the topology again, and give it with --retest");
    const Message check_path = tr("Have that path checked: cables, ports and switches");
    return std::to_array<FindingTraits>({
        {"hung_job", fact, retest,
         tr("Run node_check on that host. If it passes, look at what the program did on that rank"),
         tr("run a collective on those hosts")},
        {"known_error", fact, retest, "",
         tr("run a test that could show the error again, on the same hosts and port")},
        {"not_measured", fact, configure, "", tr("run a test on that host")},
        {"transport_downgrade", fact, configure, tr("Restore RDMA and GPUDirect before judging any speed")},
        {"miswired", fact, repair, mend_cable, capture},
        {"missing_link", fact, repair, mend_cable, capture},
        {"degraded_link", fact, repair, mend_cable, capture},
        {"target_unreachable", fact, configure, tr("Agree a target that fits the hardware, or add rails")},
        {"suspect_host", suspect, repair, tr("Repeat the run without that host, and have it checked"),
         tr("run a test on that host")},
        {"suspect_switch", suspect, repair, check_path},
        {"suspect_cable", suspect, repair, check_path},
        {"suspect_link", suspect, repair, check_path},
        {"suspect_rail", suspect, repair, check_path},
        {"suspect_gpu", suspect, repair, tr("Check that GPU's cooling, clock and power limit")},
        {"environment_differs", remark, configure},
        {"launch_warning", remark, configure},
        {"nvls_off", remark, configure, tr("Check the fabric manager")},
        {"busbw_above_rails", remark, accept},
        {"best_concurrency", remark, accept},
        {"fastest_batch", remark, accept},
        {"port_not_a_rail", remark, accept},
        {"improvement", remark, accept},
        {"regression", remark, retest},
        {"not_compared", remark, retest},
        {"bandwidth_collapse", remark, retest},
        {"low_share", remark, retest},
        {"marginal", remark, retest},
        {"inconsistent_input", remark, retest},
        {"port_errors", remark, retest},
        {"oversubscribed", remark, retest, tr("Compare the spine with its design, and check the routing"),
         capture},
        {"rail_imbalance", remark, retest},
        {"outlier", remark, retest},
        {"drift", remark, retest},
        {"flaky", fact, repair, tr("Have a part replaced, and retest the host"),
         tr("replace the part and retest it, or begin a whole new run")},
        {"too_noisy", remark, retest},
        {"incident", remark, retest},
        {"cannot_locate", remark, retest},
    });
  }();
  static_assert(std::tuple_size_v<decltype(rows)> ==
                static_cast<std::size_t>(FindingKind::cannot_locate) + 1);
  return rows.at(static_cast<std::size_t>(kind));
}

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
