#include "analysis/judge/case_judge.h"

#include <cmath>

#include "analysis/judge/hardware.h"
#include "analysis/judge/profile_choice.h"
#include "analysis/judge/statistic.h"

namespace shakedown {
namespace {

/// The limits that apply, the last in the profile first.
std::vector<const Limit*> limits_for(const Profile& profile, const Run& run, const Measurement& measurement) {
  std::vector<const Limit*> limits;
  for (const Limit& limit : profile.limits) {
    if (!limit.selector.matches(measurement.test, measurement.shape, run.program)) continue;
    std::erase_if(limits, [&](const Limit* earlier) { return earlier->statistic == limit.statistic; });
    limits.insert(limits.begin(), &limit);
  }
  return limits;
}

/// Why the profile's limits are not for this case; empty if they are.
std::string reason_not_gated(const Run& run, const Measurement& measurement, const Profile& profile) {
  if (profile.needs_gpus && !run.real_hardware()) {
    return run.rehearsal && run.backend != "mpi" ? "a rehearsal's speeds say nothing about a cluster"
                                                 : run.pretence() + " does not measure GPUs";
  }
  if (profile.automatic && !gpus_match(run, profile.hardware).value_or(true)) {
    return fmt::format("{} is not for {}", profile.name, run.gpu_name);
  }
  if (measurement.diagnostic) return "measured only to find a fault";
  return measurement.gated_with(profile.variant)
             ? ""
             : fmt::format("the limits are not for the variant {}", measurement.variant);
}

void take_point(Result& result, const Statistic& statistic, const Point* point) {
  result.statistic = statistic;
  result.point = point;
  result.value = point != nullptr ? point->value : unknown;
}

class GroupJudge {
 public:
  GroupJudge(const Run& run, const Measurement& measurement, const std::optional<Profile>& profile,
             const Fabric& fabric)
      : run_(run), measurement_(measurement), profile_(profile), fabric_(fabric) {
    if (!profile) return;
    not_gated_ = reason_not_gated(run, measurement, *profile);
    if (not_gated_.empty()) limits_ = limits_for(*profile, run, measurement);
  }

  [[nodiscard]] Result judge(const Group& group) const {
    Result result{.run = &run_, .measurement = &measurement_, .group = &group};
    result.gated = profile_ && not_gated_.empty();
    result.links = fabric_.links_of(group);
    result.ceiling = ceiling_for(measurement_, result.links);
    const Statistic usual = Statistic::usual_for(measurement_.test);
    take_point(result, usual, pick_point(group, measurement_.test, usual));
    result.conclude(Status::evidence, !profile_             ? "no profile"
                                      : !not_gated_.empty() ? not_gated_
                                                            : "the profile has no limit for it");
    if (kind_of(measurement_.test).sense == Sense::none) judge_count(result);
    if (profile_ && result.gated) apply_hardware(result, *profile_, fabric_.stated());
    apply_limits(result);
    if (result.point == nullptr && result.status != Status::skip) {
      result.conclude(Status::error, "it has no out-of-place figure");
    }
    if (result.point != nullptr && result.status != Status::fail) apply_conditions(result);
    if (group.health != Health::sound) {
      result.missed = false;
      result.conclude(group.health == Health::failed    ? Status::fail
                      : group.health == Health::not_run ? Status::skip
                                                        : Status::error,
                      group.reason);
    }
    if (run_.real_hardware() && is_collective(measurement_.test)) {
      result.wire_gb_s = wire_rate_gb_s(measurement_.test, measurement_.shape, result.value);
    }
    return result;
  }

 private:
  /// Anything amiss fails, unless a limit then allows it.
  static void judge_count(Result& result) {
    if (result.point == nullptr) return;
    const std::string& note = result.group->note;
    result.threshold = 0;
    result.conclude(result.value > 0 ? Status::fail : Status::pass,
                    result.value == 0 ? "nothing is amiss"
                    : note.empty()
                        ? format_quantity(result.value, result.unit()) + " where there should be none"
                        : note);
  }

  /// The first limit that is missed is the one shown, or else the first that could be applied.
  void apply_limits(Result& result) const {
    if (result.gated && measurement_.shape.nodes == 0 && is_collective(measurement_.test) &&
        !profile_->limits.empty()) {
      result.conclude(Status::error, "its shape is unknown, so no limit can be chosen; pass --shape");
      return;
    }
    std::optional<Result> shown;
    int shown_rank = 0;
    std::string passed_over;
    Strings other_misses;
    for (const Limit* limit : limits_) {
      const Result trial = against(*limit, result);
      // A sweep that lacks a limit's size can still pass by the other limits, unless that one is required.
      const bool excused = trial.point == nullptr && !limit->required;
      const int rank = trial.status == Status::fail ? 4 : trial.status == Status::pass ? 2 : excused ? 1 : 3;
      if (excused) {
        passed_over += fmt::format("; the limit at {} was not applied, since that size was not measured",
                                   limit->statistic.text());
      }
      if (trial.missed && shown_rank == 4) {
        other_misses.push_back(fmt::format("at {}, {} is {}", limit->statistic.text(),
                                           format_figure(trial.value), trial.reason));
      }
      if (rank <= shown_rank) continue;
      shown = trial;
      shown_rank = rank;
    }
    if (!shown || (result.status == Status::fail && measurement_.test.starts_with("gpu_"))) return;
    if (shown->point == nullptr) take_point(*shown, result.statistic, result.point);
    result = *shown;
    result.reason += result.status == Status::pass ? passed_over : further_misses(result, other_misses);
  }

  /// node_check's collectives have limits at two sizes, so a miss says which.
  [[nodiscard]] std::string further_misses(const Result& result, const Strings& others) const {
    const bool sized =
        result.missed && result.statistic.kind == Statistic::Kind::size && !measurement_.item.empty();
    return (sized ? " at " + result.statistic.text() : "") +
           (others.empty() ? "" : "; " + join(others, "; "));
  }

  [[nodiscard]] Result against(const Limit& limit, Result result) const {
    const Group& group = *result.group;
    // A table with one figure and no size has already chosen its statistic.
    const bool single = largest_size(group) == 0 && limit.statistic.kind != Statistic::Kind::size;
    take_point(result, limit.statistic,
               single ? result.point : pick_point(group, measurement_.test, limit.statistic));
    result.threshold = limit.value;
    result.tolerance = limit.tolerance;
    result.limit_source = limit.source;
    std::string basis;
    bool assumed = false;
    if (limit.kind == Limit::Kind::share_of_ceiling) {
      result.threshold *= ceiling_for(measurement_, fabric_.links_for_limits(group)).expected;
      assumed = fabric_.rails_assumed() && measurement_.shape.nodes != 1;
      basis = fmt::format(" ({:.4g}% of the ceiling{})", 100 * limit.value,
                          assumed ? " of an assumed " + profile_->hardware.rails.text() + "G" : "");
    }
    if (std::isnan(result.threshold)) {
      result.conclude(
          Status::error,
          "its limit is a share of the ceiling, which is unknown; pass --rails, or give the profile its "
          "hardware");
    } else if (result.point == nullptr) {
      result.conclude(Status::skip,
                      fmt::format("the limit is for {}, which was not measured", limit.statistic.text()));
    } else {
      compare(result, limit, basis);
    }
    // Neither the user nor an inventory has said that these are the rails, so a miss proves nothing.
    if (result.missed && assumed && profile_->automatic && !run_.cluster) {
      result.missed = false;
      result.conclude(Status::error, result.reason + "; pass --rails or --profile for a verdict");
    }
    return result;
  }

  static void compare(Result& result, const Limit& limit, const std::string& basis) {
    const bool upper = limit.kind == Limit::Kind::at_most;
    const double miss =
        result.value == result.threshold ? 0 : (result.value / result.threshold - 1) * (upper ? 1 : -1);
    const std::string target = format_quantity(result.threshold, result.unit()) + basis;
    // A share of a count, a percentage or a temperature would only confuse.
    const bool relative = result.threshold > 0 && !has(Strings{"", "%", "C"}, result.unit());
    const std::string missing =
        fmt::format("{}{} {}", relative ? format_percent(miss) + " " : "", upper ? "above" : "below", target);
    constexpr double arithmetic_slack = 1e-12;
    if (miss <= arithmetic_slack) return result.conclude(Status::pass, "meets " + target);
    if (miss <= limit.tolerance + arithmetic_slack) {
      return result.conclude(Status::pass, missing + ", within the tolerance");
    }
    if (!reaches(*result.group, limit.from_bytes)) {
      return result.conclude(
          Status::skip, fmt::format("the sweep stops at {}, and the limit needs {} to be fair",
                                    format_size(largest_size(*result.group)), format_size(limit.from_bytes)));
    }
    if (kind_of(result.measurement->test).sense == Sense::coverage) {
      return result.conclude(Status::skip, missing + ", which the profile needs");
    }
    result.missed = true;
    const std::string& note = result.group->note;
    result.conclude(Status::fail, note.empty() ? missing : fmt::format("{} ({})", missing, note));
  }

  /// What rules out a pass even though the figure is good enough.
  void apply_conditions(Result& result) const {
    const Group& group = *result.group;
    if (!group.doubt.empty()) result.conclude(Status::error, group.doubt);
    if (exceeds_hard_bound(result)) {
      result.conclude(Status::error,
                      fmt::format("above the hard bound of {} GB/s: the inventory or the timing is wrong",
                                  format_figure(result.ceiling.hard)));
    }
    if (!result.gated) return;
    if (const Point* low = profile_->collapse_fails && measurement_.shape.ranks() != 1
                               ? find_collapse(group, measurement_.test)
                               : nullptr) {
      result.conclude(Status::fail, fmt::format("falls to {} GB/s at {}", format_figure(low->value),
                                                format_size(low->bytes)));
    }
    if (profile_->transport.empty() || !is_collective(measurement_.test) || measurement_.shape.nodes < 2) {
      return;
    }
    const Transport& used = group.transport;
    if (used.uses_sockets() || (profile_->transport == "gpudirect" && used.lacks_gpudirect())) {
      result.conclude(Status::fail, fmt::format("the profile requires {}, and NCCL used {}",
                                                profile_->transport, used.summary()));
    } else if (used.network_links == 0 && result.status != Status::fail) {
      result.conclude(
          Status::error,
          fmt::format("the profile requires {}, and there is no NCCL log to show it", profile_->transport));
    }
  }

  const Run& run_;
  const Measurement& measurement_;
  const std::optional<Profile>& profile_;
  const Fabric& fabric_;
  std::string not_gated_;
  std::vector<const Limit*> limits_;
};

/// A broken group is worse than a slow one.
auto badness(const Result& result) {
  const double slowness = less_is_better(result.measurement->test) ? result.value : -result.value;
  return std::tuple(result.status, result.group->health,
                    std::isnan(slowness) ? std::numeric_limits<double>::infinity() : slowness);
}

}  // namespace

Ceiling ceiling_for(const Measurement& measurement, const NodeLinks& links) {
  if (is_collective(measurement.test)) return ceiling_of(measurement.test, measurement.shape, links);
  if (!is_rdma_test(measurement.test) || links.rails == 0 || less_is_better(measurement.test)) return {};
  const double rate = links.rail_gb_s * (measurement.variant == "bidirectional" ? 2 : 1);
  // Loopback never reaches the wire, so the rate is no bound on it.
  return {rate, measurement.variant == "loopback" ? unknown : rate};
}

bool exceeds_hard_bound(const Result& result) {
  // nccl-tests averages the ranks' times, and in these two some ranks finish early.
  const bool flattered = result.run->program == "nccl-tests" &&
                         (result.measurement->test == "sendrecv" || result.measurement->test == "broadcast");
  return result.value > result.ceiling.hard * (flattered ? 1.10 : 1.01);
}

Result judge_case(const Run& run, const Measurement& measurement, const std::optional<Profile>& profile,
                  const Fabric& fabric) {
  const GroupJudge judge(run, measurement, profile, fabric);
  Result worst;
  std::map<Status, std::size_t> tally;
  std::vector<GroupVerdict> verdicts;
  for (const Group& group : measurement.groups) {
    Result next = judge.judge(group);
    ++tally[next.status];
    verdicts.push_back({next.status, next.value, next.status > Status::evidence ? next.reason : ""});
    if (worst.group == nullptr || badness(next) > badness(worst)) worst = std::move(next);
  }
  worst.groups = std::move(verdicts);
  if (measurement.groups.size() > 1 && worst.status > Status::evidence) {
    worst.reason += fmt::format(" ({} of {} groups)", tally[worst.status], measurement.groups.size());
  }
  return worst;
}

}  // namespace shakedown
