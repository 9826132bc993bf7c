#include <cmath>

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/case_judge.h"
#include "analysis/judge/statistic.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

Message rails_of(const Result& result) {
  return tr("{}x{:g}G rails", result.links.rails, result.links.rail_gb_s * 8);
}

Message explain_unreachable(const Result& result) {
  const Measurement& measurement = *result.measurement;
  const Message target = tr("the target of {} GB/s can never be met", format_figure(result.threshold));
  if (measurement.test.is(Scope::rdma)) {
    return tr("{}: a rail carries at most {}", target, format_figure(result.ceiling.hard));
  }
  const std::optional<int> needed =
      rails_needed(measurement.test.collective(), measurement.shape, result.links, result.least_accepted());
  if (!needed) {
    return tr("{}: the GPUs' own links allow at most {}, with any network", target,
              format_figure(result.ceiling.hard));
  }
  return tr("{}: {}{} allow at most {}. It needs {} rails, and no routing or tuning can make up for them",
            target, rails_of(result), result.links.other_ports_gb_s > 0 ? tr(" and the other ports") : "",
            format_figure(result.ceiling.hard), *needed);
}

void report_collapse(const Result& result, Findings& found) {
  const Measurement& measurement = *result.measurement;
  if (!result.run->real_hardware() || measurement.shape.ranks() == 1) return;
  std::size_t shown = 0;
  for (std::size_t index = 0; index < measurement.groups.size(); ++index) {
    const Group& group = measurement.groups[index];
    const Point* low = find_collapse(group, measurement.test);
    const bool unjudged = result.groups[index].status == Status::evidence && !measurement.diagnostic;
    if (low == nullptr || (++shown > 8 && !unjudged)) continue;
    const Point* peak = pick_point(group, measurement.test, {});
    Finding finding{
        FindingKind::bandwidth_collapse, result.subject(),
        tr("{} peaks at {} GB/s at {}, but falls to {} at {}",
           group.hosts.empty() ? result.run->source : join_some(*group.hosts, 4), format_figure(peak->value),
           format_size(peak->bytes), format_figure(low->value), format_size(low->bytes)) +
            (low->in_place ? tr(" in place") : "")};
    finding.where = Location::named(Location::Kind::test, result.subject());
    finding.add({{&result, index}}, unjudged);
    found.add(finding);
  }
}

/// A figure that no healthy machine gives counts against its hosts, whatever limit it meets.
void report_low_shares(const Judgement& judgement, Findings& found) {
  constexpr double small_share = 0.25;
  // What collectives reach over PCIe depends on the machine's tree.
  constexpr double small_share_over_pcie = 0.20;
  std::map<std::pair<CaseKey, bool>, Finding> by_case;
  for (const GroupRef& ref : judgement.group_refs()) {
    if (ref.measurement().diagnostic || !ref.good() || !(ref.verdict().known_share < small_share)) continue;
    const bool over_pcie =
        ref.result->usual_links.over_pcie() && ref.measurement().test.is(Scope::collective);
    if (over_pcie &&
        (ref.verdict().status == Status::pass || ref.verdict().known_share >= small_share_over_pcie))
      continue;
    by_case[{ref.measurement().key(), ref.group().hosts.empty()}].add({ref}, true);
  }
  for (auto& [key, finding] : by_case) {
    const Evidence worst =
        std::ranges::min(finding.evidence, {}, [](const Evidence& one) { return one.verdict().known_share; });
    finding.kind = FindingKind::low_share;
    finding.subject = worst.result->case_name();
    finding.message = tr("{} GB/s is {} of the ceiling{}, far below any healthy machine",
                         format_figure(worst.verdict().value), format_percent(worst.verdict().known_share),
                         key.second ? "" : tr(" on {}", short_host_list(*finding.blocks_pass)));
    finding.where = Location::named(Location::Kind::test, worst.result->subject());
    found.add(finding);
  }
}

/// No one chose it, so it may be a fault. If other hosts have NVLS it is, and no lower limit may pass it.
void report_lost_nvls(const Judgement& judgement, Findings& found) {
  Finding finding{.kind = FindingKind::nvls_off,
                  .where = Location::named(Location::Kind::fleet, std::string("NVLS"))};
  bool others_have_it = false;
  for (const GroupRef& ref : judgement.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if (!measurement.test.collective().beats_a_ring || measurement.shape.gpus_per_node < 8 ||
        !ref.result->links.nvlink_reduces)
      continue;
    const Group& group = ref.group();
    if (!group.transport->nvls_unavailable || group.transport->nvls) {
      others_have_it =
          others_have_it || group.transport->nvls || ref.verdict().value > ref.result->links.nvlink_gb_s;
    } else if (!settings_of(*ref.result->run, measurement, group).contains("NCCL_NVLS_ENABLE")) {
      finding.add({ref}, true);
    }
  }
  if (!finding.blocks_pass) return;
  finding.subject =
      finding.blocks_pass->empty() ? std::string("allreduce") : short_host_list(*finding.blocks_pass);
  finding.message =
      tr("NCCL found NVLS unavailable, which costs allreduce about a quarter of its speed. Check "
         "the fabric manager, and whether a virtual machine hides the NVSwitches");
  if (!others_have_it) finding.blocks_pass.reset();
  found.add(finding);
}

/// Bus bandwidth above the rails' sum looks like an error to most readers.
bool explain_high_busbw(const Result& result, Findings& found) {
  const double summed = result.links.rails * result.links.rail_gb_s;
  if (!result.measurement->test.is(Scope::collective) || result.measurement->shape.nodes < 2 ||
      result.links.domain_nodes > 1 || summed <= 0 || !(result.value > summed))
    return false;
  found.add({FindingKind::busbw_above_rails, result.subject(),
             tr("{} GB/s is above the {} that {} sum to, and that is normal: data is reduced inside "
                "each node first. On the wire it is {} GB/s, {} of the ceiling",
                format_figure(result.value), format_figure(summed), rails_of(result),
                format_figure(result.wire_gb_s), format_percent(result.share_of_ceiling()))});
  return true;
}

}  // namespace

void diagnose_limits(const Judgement& judgement, Findings& found) {
  report_low_shares(judgement, found);
  report_lost_nvls(judgement, found);
  std::set<std::string> explained;
  for (const Result& result : judgement.results) {
    if (unreachable(result)) {
      const auto worst = static_cast<std::size_t>(result.group - result.measurement->groups.data());
      found.add({.kind = FindingKind::target_unreachable,
                 .subject = result.subject(),
                 .message = explain_unreachable(result),
                 .evidence = {{{&result, worst}}}});
    }
    if (marginal(result)) {
      found.add({FindingKind::marginal, result.subject(),
                 tr("{} misses {} {} by {}, which is within {}. It fails as the profile says, and "
                    "another run could pass",
                    format_figure(result.value), format_figure(result.threshold), result.unit(),
                    format_percent(std::abs(result.value / result.threshold - 1)),
                    result.noise() > 0.01 ? tr("the noise of {}", format_percent(result.noise()))
                                          : tr("1% of the limit"))});
    }
    if (exceeds_hard_bound(result)) {
      found.add({FindingKind::inconsistent_input, result.subject(),
                 tr("{} GB/s is above the hard bound of {}: the inventory or --rails understates "
                    "the hardware, or the timing is wrong",
                    format_figure(result.value), format_figure(result.ceiling.hard))});
    } else if (!explained.contains(result.subject()) && explain_high_busbw(result, found)) {
      explained.insert(result.subject());
    }
    report_collapse(result, found);
  }
}

}  // namespace shakedown
