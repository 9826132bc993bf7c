#include <cmath>

#include "analysis/import/nccl_tests/placement.h"
#include "lib/core/error.h"
#include "lib/core/secrets.h"

namespace shakedown {
namespace {

class RowImporter {
 public:
  RowImporter(const PrintedRun& printed, Run& run, double factor)
      : printed_(printed), run_(run), factor_(factor) {}

  void add(Group& group, const PrintedRun::Row& row, const PrintedRun::Half& half, bool in_place) {
    total_ += half.busbw.value;
    rounding_ += half.busbw.rounding;
    ++count_;
    // Sizes too small to divide among the ranks are printed as 0, and move nothing.
    if (row.bytes == 0) return;
    Point point{.bytes = row.bytes,
                .value = checked_busbw(row, half),
                .time_us = printed_.cpu_time ? unknown : half.time_us.value};
    point.mean_time_value = point.value;
    point.wrong = half.wrong;
    point.in_place = in_place;
    if (!std::isfinite(point.value) || point.value < 0 ||
        (!printed_.cpu_time && !(point.time_us >= 0 && std::isfinite(point.time_us)))) {
      point.value = unknown;
      group.worsen(Health::unreliable, tr("the figures at {} are not valid numbers", format_size(row.bytes)));
    }
    if (half.wrong.value_or(0) > 0) {
      group.worsen(Health::failed, tr("{} at {}", wrong_values(*half.wrong), format_size(row.bytes)),
                   FailureKind::wrong_data);
    }
    group.points.push_back(point);
  }

  /// Rows that were deleted from a log leave no other trace.
  void check_average() {
    if (!printed_.average_busbw || count_ == 0 || printed_.lost_rows > 0) return;
    const double stated = *printed_.average_busbw;
    if (!(std::abs(total_ / count_ - stated) > rounding_ / count_ + 1e-3 * stated)) return;
    run_.findings.push_back(
        {FindingKind::inconsistent_input, run_.source,
         tr("the rows average {} GB/s, but the footer says {}: rows are missing or were edited",
            format_figure(total_ / count_), format_figure(stated))});
  }

 private:
  /// The printed figure, which has more digits than a long time does, unless bytes and time deny it.
  double checked_busbw(const PrintedRun::Row& row, const PrintedRun::Half& half) {
    const PrintedRun::Figure& time = half.time_us;
    // With the ranks unknown, the printed ratio of the two bandwidths stands in for the factor.
    const bool by_factor = !std::isnan(factor_);
    const PrintedRun::Figure& stated = by_factor ? half.busbw : half.algbw;
    const auto implied = [&](double time_us) {
      return algbw_gb_s(row.bytes, time_us) * (by_factor ? factor_ : 1);
    };
    const double slack = stated.rounding + 2e-3 * stated.value;
    const bool too_high =
        time.value > time.rounding && stated.value > implied(time.value - time.rounding) + slack;
    const bool too_low = stated.value < implied(time.value + time.rounding) - slack;
    if (printed_.cpu_time || (!too_high && !too_low)) return half.busbw.value;
    if (!std::exchange(complained_, true)) {
      run_.findings.push_back(
          {FindingKind::inconsistent_input, run_.source,
           tr("at {} the log prints {} GB/s, but its bytes, time and ranks give {}; the lower is used",
              format_size(row.bytes), format_figure(stated.value), format_figure(implied(time.value)))});
    }
    return half.busbw.value * (too_high ? implied(time.value) / stated.value : 1);
  }

  const PrintedRun& printed_;
  Run& run_;
  double factor_;
  double total_ = 0;
  double rounding_ = 0;
  double count_ = 0;
  bool complained_ = false;
};

void judge_ending(const PrintedRun& printed, Group& group) {
  if (!printed.error.empty()) group.worsen(Health::failed, tr("the run crashed: {}", printed.error));
  if (printed.out_of_bounds.value_or(0) > 0) {
    group.worsen(Health::failed, tr("the log reports out-of-bounds values"), FailureKind::wrong_data);
  }
  if (!printed.out_of_bounds) {
    group.worsen(Health::unreliable,
                 printed.rows.empty()
                     ? tr("the log ends before its first result: the run hung, was killed or is cut off")
                     : tr("the log ends before its footer: the run hung, was killed or is cut off"),
                 FailureKind::cut_off);
  }
  if (printed.lost_rows > 0) {
    group.worsen(Health::unreliable, tr("{} broken up by other output could not be rejoined",
                                        tr_n(printed.lost_rows, "{} row", "{} rows")));
  }
  if (group.points.empty()) group.worsen(Health::unreliable, tr("the table is empty"));
}

/// The times of a split run are the mean of all its groups, and its wrong values their sum.
void share_with_other_groups(Group& group, const Strings& other_hosts) {
  if (other_hosts.empty()) return;
  group.remedy = Action::retest;
  if (group.health == Health::sound) return;
  std::ranges::copy(other_hosts, std::back_inserter(group.hosts.edit()));
  group.endpoints = {};
}

/// What all the cases of a launch have in common.
Measurement blank_case(const PrintedRun& printed, const Placement& placement, const NamedCollective& named) {
  Measurement common{.test = named.test, .shape = placement.shape, .notes = placement.notes};
  if (!named.how.empty()) common.notes.push_back(tr("the collective is {}", named.how));
  if (const auto pxn = printed.environment.find("NCCL_PXN_DISABLE"); pxn != printed.environment.end()) {
    common.variant = pxn->second == "0" ? "pxn_on" : "pxn_off";
    if (common.shape.nodes == 1 || common.shape.gpus_per_node == 1) {
      common.also_covers = {pxn->second == "0" ? "pxn_off" : "pxn_on"};
    }
  }
  if (placement.split) common.variant = split_variant;
  common.sharers = placement.sharers;
  common.gpu_addresses = placement.gpu_addresses;
  common.last_size = printed.max_bytes;
  common.groups.push_back({.hosts = placement.hosts,
                           .endpoints = placement.endpoints,

                           .transport = printed.transport});
  return common;
}

Run interpret_at(const Placement& placement, const PrintedRun& printed, const std::string& file,
                 const ImportHints& hints) {
  const NamedCollective named = name_collective(printed, placement.ranks, file, hints);
  Run run{.source = printed.source,
          .line = printed.line,
          .tool = Tool::nccl_tests,
          .backend = "nccl",
          .rehearsal = placement.shares_gpus};
  run.gpu_name = printed.gpu_name;
  run.environment = recordable_variables(printed.environment);
  run.hosts = placement.other_hosts;
  run.vague_hosts = placement.vague_hosts;
  for (const auto& [host, adapters] : printed.adapters_by_host) {
    if (adapters < std::min(printed.transport.adapters_found, placement.shape.gpus_per_node) &&
        has(placement.hosts, host)) {
      run.short_of_adapters.emplace_back(host, adapters);
    }
  }

  const Measurement common = blank_case(printed, placement, named);

  // One launch can sweep types and reductions, each a case of its own. alltoallv's ranks differ in size.
  const CollectiveTraits& traits = named.test.collective();
  RowImporter importer(printed, run,
                       placement.ranks > 0 && !traits.uneven ? traits.bus_factor(placement.ranks) : unknown);
  std::map<std::string, std::size_t> sweeps;
  constexpr std::size_t max_sweeps = 256;
  for (const PrintedRun::Row& row : printed.rows) {
    const std::string sweep = row.type + (has(Strings{"", "sum", "none"}, row.redop) ? "" : " " + row.redop);
    const auto [entry, added] = sweeps.emplace(sweep, run.measurements.size());
    if (sweeps.size() > max_sweeps) {
      throw Error("{}: more than {} types and reductions in one run", printed.source, max_sweeps);
    }
    if (added) run.measurements.emplace_back(common).data_type = sweep;
    Group& group = run.measurements[entry->second].groups[0];
    if (row.out_of_place) importer.add(group, row, *row.out_of_place, false);
    importer.add(group, row, row.in_place, true);
  }
  importer.check_average();
  if (run.measurements.empty()) run.measurements.push_back(common);
  for (Measurement& measurement : run.measurements) {
    judge_ending(printed, measurement.groups[0]);
    share_with_other_groups(measurement.groups[0], placement.other_hosts);
    if (!run.findings.empty()) {
      measurement.groups[0].doubt = tr("the log contradicts itself: {}", run.findings[0].message);
    }
    if (named.test.is(Role::unnamed)) {
      measurement.groups[0].worsen(Health::unreliable, tr("the collective is {}", named.how));
    }
  }
  return run;
}

}  // namespace

Run interpret(const PrintedRun& printed, const std::string& file, const ImportHints& hints) {
  const Placement listed = placement_of(printed);
  Run run = interpret_at(listed, printed, file, hints);
  if (!hints.shape || (listed.shape == *hints.shape && !listed.shares_gpus)) return run;
  // --shape is for all inputs at once, so it must not override a list that leaves no doubt. One name for as
  // many ranks as the flag states does leave some.
  const bool doubtful_names =
      listed.ranks == hints.shape->ranks() && (listed.hosts.size() == 1 || !listed.vague_hosts.empty());
  if (listed.shape.nodes > 0 && !listed.shares_gpus && !doubtful_names && run.findings.empty()) return run;
  return interpret_at(placement_as_stated(listed, *hints.shape), printed, file, hints);
}

}  // namespace shakedown
