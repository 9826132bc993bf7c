#include <cmath>

#include "analysis/diagnose/diagnose.h"
#include "analysis/judge/case_judge.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

double least_accepted(const Result& result) { return result.threshold * (1 - result.tolerance); }

std::string rails_of(const Result& result) {
  return fmt::format("{}x{:g}G rails", result.links.rails, result.links.rail_gb_s * 8);
}

std::string explain_unreachable(const Result& result) {
  const Measurement& measurement = *result.measurement;
  const std::string target =
      fmt::format("the target of {} GB/s can never be met", format_figure(result.threshold));
  if (is_rdma_test(measurement.test)) {
    return fmt::format("{}: a rail carries at most {}", target, format_figure(result.ceiling.hard));
  }
  const std::optional<int> needed =
      rails_needed(measurement.test, measurement.shape, result.links, least_accepted(result));
  if (!needed) {
    return fmt::format("{}: the GPUs' own links allow at most {}, with any network", target,
                       format_figure(result.ceiling.hard));
  }
  return fmt::format(
      "{}: {}{} allow at most {}. It needs {} rails, and no routing or tuning can make up for them", target,
      rails_of(result), result.links.other_ports_gb_s > 0 ? " and the slower ports" : "",
      format_figure(result.ceiling.hard), *needed);
}

void report_collapse(Report& report, const Result& result) {
  const Measurement& measurement = *result.measurement;
  if (!result.run->real_hardware() || measurement.shape.ranks() == 1) return;
  std::size_t shown = 0;
  for (const Group& group : measurement.groups) {
    const Point* low = find_collapse(group, measurement.test);
    if (low == nullptr || ++shown > 8) continue;
    const Point* peak = pick_point(group, measurement.test, {});
    report.add_finding({"bandwidth_collapse", result.subject(),
                        fmt::format("{} peaks at {} GB/s at {}, but falls to {} at {}",
                                    group.hosts.empty() ? result.run->source : join_some(group.hosts, 4),
                                    format_figure(peak->value), format_size(peak->bytes),
                                    format_figure(low->value), format_size(low->bytes))});
  }
}

/// Bus bandwidth above the rails' sum looks like an error to most readers.
void explain_high_busbw(Report& report, const Result& result) {
  const double summed = result.links.rails * result.links.rail_gb_s;
  if (result.measurement->shape.nodes < 2 || summed <= 0 || !(result.value > summed)) return;
  report.add_finding(
      {"busbw_above_rails", result.subject(),
       fmt::format("{} GB/s is above the {} that {} sum to, and that is normal: data is reduced inside each "
                   "node first. "
                   "On the wire it is {} GB/s, {} of the ceiling",
                   format_figure(result.value), format_figure(summed), rails_of(result),
                   format_figure(result.wire_gb_s), format_percent(result.share_of_ceiling()))});
}

}  // namespace

bool unreachable(const Result& result) {
  return !less_is_better(result.measurement->test) && least_accepted(result) > result.ceiling.hard;
}

bool marginal(const Result& result) {
  return result.missed && !result.unit().empty() &&
         std::abs(result.value / result.threshold - 1) - result.tolerance <= std::fmax(0.01, result.noise());
}

void diagnose_limits(Report& report) {
  for (const Result& result : report.results) {
    if (unreachable(result)) {
      report.add_finding({"target_unreachable", result.subject(), explain_unreachable(result)});
    }
    if (marginal(result)) {
      report.add_finding(
          {"marginal", result.subject(),
           fmt::format("{} misses {} {} by {}, which is within {}. It fails as the profile says, and another "
                       "run could pass",
                       format_figure(result.value), format_figure(result.threshold), result.unit(),
                       format_percent(std::abs(result.value / result.threshold - 1)),
                       result.noise() > 0.01 ? "the noise of " + format_percent(result.noise())
                                             : "1% of the limit")});
    }
    if (exceeds_hard_bound(result)) {
      report.add_finding({"inconsistent_input", result.subject(),
                          fmt::format("{} GB/s is above the hard bound of {}: the inventory or --rails "
                                      "understates the hardware, or the timing is wrong",
                                      format_figure(result.value), format_figure(result.ceiling.hard))});
    } else {
      explain_high_busbw(report, result);
    }
    report_collapse(report, result);
  }
}

}  // namespace shakedown
