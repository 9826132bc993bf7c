#include "analysis/judge/case_judge.h"

#include <cmath>

#include "analysis/judge/profile_choice.h"
#include "analysis/judge/statistic.h"
#include "analysis/judge/threshold.h"
#include "lib/model/healthy.h"

namespace shakedown {
namespace {

/// Why the profile's limits are not for this case; empty if they are.
Message reason_not_gated(const Run& run, const Measurement& measurement, const Profile& profile,
                         const std::vector<const Limit*>& limits, const std::string& other_gpu) {
  if (profile.needs_gpus && !run.real_hardware()) {
    return run.rehearsal && run.backend != "mpi" ? tr("a rehearsal's speeds say nothing about a cluster")
                                                 : tr("{} does not measure GPUs", run.pretence());
  }
  if (!other_gpu.empty()) return tr("{} is not for {}", profile.name, other_gpu);
  if (measurement.diagnostic) return tr("measured only to find a fault");
  // Only a limit that follows the run allows for groups that share the rails, or for NVLink between nodes
  // being off.
  const bool modelled = (measurement.variant == split_variant && run.tool != Tool::table) ||
                        measurement.variant == mnnvl_off_variant;
  const bool allowed_for = modelled && !limits.empty() &&
                           std::ranges::all_of(limits, [](const Limit* limit) { return limit->follows_run; });
  const bool has_own_limits = !limits.empty() && !limits[0]->selector.variant.empty();
  return measurement.gated_with(profile.variant) || allowed_for || has_own_limits
             ? ""
             : tr("the limits are not for the variant {}", measurement.variant);
}

/// Anyone can type anything into a table's column, and it may mean an ordinary run.
bool has_a_strange_variant(const Run& run, const Measurement& measurement) {
  return run.tool == Tool::table &&
         !has(Strings{"", "pxn_on", "pxn_off", "loopback", "all_rails", "cross_rail", "bidirectional",
                      split_variant, mnnvl_off_variant},
              measurement.variant);
}

bool exceeds(const Result& result, double hard_bound) {
  // nccl-tests averages the ranks' times, and in these some ranks finish early.
  const bool flattered =
      result.run->tool == Tool::nccl_tests && result.measurement->test.collective().lopsided;
  return result.value > hard_bound * (flattered ? 1.10 : 1.01);
}

/// What a figure for large sizes comes to at the size that the result is judged at.
double at_its_size(double busbw_gb_s, const Result& result) {
  const Measurement& measurement = *result.measurement;
  return with_latency(
      busbw_gb_s, measurement.test.collective(), measurement.shape, judged_size(result),
      least_latency_us(measurement.test.collective(), measurement.shape, result.usual_links.ring));
}

/// No limit can make up for GPUs that are not the profile's, or too few.
bool is_the_wrong_hardware(const Result& result) {
  const Test& test = result.measurement->test;
  return result.status == Status::fail &&
         (test.is(Role::rail_rate) || test.is(Role::gpu_count) || test.is(Role::gpu_identity));
}

void take_point(Result& result, const Statistic& statistic, const Point* point) {
  result.statistic = statistic;
  result.value = point == nullptr                         ? unknown
                 : statistic.kind == Statistic::Kind::p99 ? point->p99_us
                                                          : point->value;
  result.point = std::isnan(result.value) ? nullptr : point;
}

/// Limits are for separate buffers. But a job that sums in place gets that figure, so it counts where it is
/// far lower.
const Point* point_to_judge(const Result& result, const Statistic& statistic) {
  constexpr double far_lower = 0.7;
  const Test& test = result.measurement->test;
  const Point* apart = pick_point(*result.group, test, statistic);
  if (apart == nullptr || apart->bytes < 16 * mib || !result.run->real_hardware()) return apart;
  const Point* in_place = pick_point(*result.group, test, statistic, true);
  return in_place != nullptr && in_place->value < far_lower * apart->value ? in_place : apart;
}

/// What the driver has recorded of the hardware, and a wrong value, cannot be another process's doing.
bool stands_beside_another_process(const Result& result) {
  const Test& test = result.measurement->test;
  if (result.group->health != Health::sound) return result.group->trouble == FailureKind::wrong_data;
  return has(Strings{"info", "health", "nvlink"}, test->item) && test != "other_processes" &&
         test != "xid_events";
}

class GroupJudge {
 public:
  GroupJudge(const Run& run, const Measurement& measurement, const Standard& standard)
      : run_(run),
        measurement_(measurement),
        profile_(standard.profile),
        fabric_(standard.fabric),
        in_use_(standard.in_use) {
    if (!profile_) return;
    Strings variants = measurement.also_covers;
    variants.push_back(measurement.variant.empty() ? profile_->variant : measurement.variant);
    // A reading is held to the limits of the check whose metric it has.
    const std::string program = run.tool == Tool::readings && !measurement.test->program.empty()
                                    ? measurement.test->program
                                    : run.program();
    limits_ = profile_->limits_for(measurement.test, measurement.shape, program, variants);
    if (const std::string& twin = measurement.test->limited_as; limits_.empty() && !twin.empty())
      limits_ = profile_->limits_for(twin, measurement.shape, run.program());
    not_gated_ = reason_not_gated(run, measurement, *profile_, limits_, standard.other_gpu);
    without_a_limit_ = not_gated_.empty() ? tr("the profile has no limit for it") : not_gated_;
  }

  /// What is known of how the run went outweighs its figure.
  void apply_circumstances(Result& result, const Group& group) const {
    if (result.status <= Status::evidence && group.peer_mark > 0) {
      result.reason = tr("it was behind its peers, and no retest has reached {}",
                         format_quantity(group.peer_mark, result.unit()));
      result.status = Status::error;
      result.doubtful_miss = true;
    }
    if (group.health != Health::sound) {
      result.missed = result.doubtful_miss = false;
      result.conclude(group.health == Health::failed    ? Status::fail
                      : group.health == Health::not_run ? Status::skip
                                                        : Status::error,
                      group.reason);
    }
    if (in_use_ && result.status == Status::fail && !stands_beside_another_process(result)) {
      result.missed = false;
      result.conclude(Status::error, measurement_.test == "other_processes"
                                         ? result.reason
                                         : tr("{}; another process was using the GPUs", result.reason));
    }
  }

  [[nodiscard]] Result judge(const Group& group) const {
    Result result{.run = &run_, .measurement = &measurement_, .group = &group};
    result.gated = profile_ && not_gated_.empty();
    result.reason_not_gated = not_gated_;
    result.limit = limits_.empty() ? nullptr : limits_.front();
    const Statistic usual = Statistic::usual_for(measurement_.test);
    take_point(result, usual, point_to_judge(result, usual));
    take_links(result);
    result.conclude(Status::evidence, without_a_limit_);
    if (measurement_.test->sense == BetterDirection::none) judge_count(result);
    if (profile_ && result.gated) apply_hardware(result, *profile_, fabric_.stated());
    if (result.gated) apply_limits(result);
    if (!result.gated || limits_.empty()) apply_own_bound(result);
    if (!result.gated && has_a_strange_variant(run_, measurement_)) try_limits(result);
    if (result.point == nullptr && result.status != Status::skip) {
      result.conclude(Status::error, tr("it has no out-of-place figure"));
    }
    if (result.point != nullptr && result.status != Status::fail) apply_conditions(result);
    apply_circumstances(result, group);
    if (run_.real_hardware()) set_against_the_hardware(result);
    return result;
  }

  [[nodiscard]] GroupVerdict summarise(const Result& result) const {
    GroupVerdict verdict{.value = result.value,
                         .reason = result.status > Status::evidence ? result.reason : "",
                         .action = remedy_for(result),
                         .status = result.status};
    verdict.missed = result.missed || result.doubtful_miss;
    verdict.judged = verdict.missed || (result.status == Status::pass && result.limit != nullptr);
    verdict.floor = result.floor;
    verdict.mark =
        result.threshold * (measurement_.test.less_is_better() ? 1 + result.tolerance : 1 - result.tolerance);
    verdict.limit = result.applied;
    verdict.marginal = marginal(result);
    verdict.one_domain = result.conditions.one_domain;
    verdict.unreachable = unreachable(result);
    const bool rdma = measurement_.test.is(Scope::rdma);
    const bool guessed = fabric_.source() == Fabric::Source::guess && measurement_.shape.nodes != 1;
    if (run_.real_hardware() && !guessed && reaches(*result.group, telling_bytes(result)) &&
        (!rdma || result.healthy > 0)) {
      verdict.known_share = static_cast<float>(
          result.value / at_its_size(ceiling_for(measurement_, result.usual_links).expected, result));
    }
    return verdict;
  }

 private:
  /// From this size on, no healthy machine stays far below its ceiling.
  [[nodiscard]] std::uint64_t telling_bytes(const Result& result) const {
    if (measurement_.test.is(Scope::rdma)) return 64 * kib;
    if (!run_.is_of_a_workload()) return 256 * mib;
    // A job sends less than that, but it takes less to fill one rail, or one node's links.
    if (measurement_.shape.nodes == 1) return 128 * mib;
    return measurement_.shape.gpus_per_node == 1 && result.links.domain_nodes == 1 ? 64 * mib : 256 * mib;
  }

  void set_against_the_hardware(Result& result) const {
    if (measurement_.test.is(Scope::collective)) {
      result.wire_gb_s =
          wire_rate_gb_s(measurement_.test.collective(), measurement_.shape, result.value, result.links);
    }
    // Healthy figures are known for sizes that a job does not send.
    if (run_.is_of_a_workload()) return;
    if (!(fabric_.emulated() && measurement_.test.is(Scope::rdma) && result.links.rail_gb_s < 2))
      result.healthy = at_its_size(healthy_for(measurement_, result.usual_links), result);
  }

  /// Only where the model leaves it open how its GPUs are linked, and NVLink would raise the ceiling.
  [[nodiscard]] bool shows_bridges(const Result& result) const {
    if (!profile_ || profile_->hardware.gpus_per_node > 0 || !measurement_.test.is(Scope::collective))
      return false;
    NodeLinks links = as_used(fabric_.links_for_limits(*result.group), result.conditions, measurement_);
    if (links.nvlink != NvlinkKind::direct && links.nvlink != NvlinkKind::optional) return false;
    const double without = ceiling_for(measurement_, links).expected;
    links.nvlink = NvlinkKind::switched;
    return result.value > 1.1 * without && !(ceiling_for(measurement_, links).expected <= without);
  }

  void take_links(Result& result) const {
    if (measurement_.test.is(Scope::node) && measurement_.shape.nodes == 0) return;
    const Group& group = *result.group;
    result.conditions = conditions_of(run_, measurement_, group);
    fabric_.find_domain(result.conditions, measurement_.shape, group);
    result.conditions.bridged = shows_bridges(result);
    result.links = as_used(fabric_.links_of(group), result.conditions, measurement_);
    result.usual_links = as_used(fabric_.links_for_limits(group), result.conditions, measurement_);
    result.links.host_memory = result.usual_links.host_memory = in_host_memory(result).value_or(false);
    result.rails_assumed = fabric_.rails_assumed();
    if (const int adapters = result.conditions.adapters; result.rails_assumed && adapters > 0) {
      result.usual_links.rails = std::min(result.usual_links.rails, adapters);
    }
    result.rails_required = fabric_.rails_required();
    result.ceiling = ceiling_for(measurement_, result.links);
  }

  /// Anything amiss fails, unless a limit then allows it.
  static void judge_count(Result& result) {
    if (result.point == nullptr) return;
    const Message& note = result.group->note;
    result.threshold = 0;
    static const Message sound = tr("none was found");
    if (result.value == 0) return result.conclude(Status::pass, sound);
    const Message count = tr("{} where there should be none", format_quantity(result.value, result.unit()));
    result.conclude(result.value > 0 ? Status::fail : Status::pass, note.empty() ? count : note);
  }

  /// What needs no profile: the card's own figure, or else the metric's.
  static void apply_own_bound(Result& result) {
    const Test& test = result.measurement->test;
    OwnBound bound = *result.group->bound;
    if (std::isnan(bound.value)) bound = {test->most, "", test->most_source};
    if (std::isnan(bound.value) || result.point == nullptr) return;
    result.threshold = bound.value;
    result.tolerance = 0;
    result.limit_source = bound.source;
    compare(result, {.kind = test.less_is_better() ? Limit::Kind::at_most : Limit::Kind::at_least},
            bound.basis.empty() ? "" : tr(" ({})", bound.basis));
    if (result.missed && !bound.doubt.empty()) put_in_doubt(result, bound.doubt);
  }

  static void put_in_doubt(Result& result, const Message& doubt) {
    result.missed = false;
    result.doubtful_miss = true;
    result.conclude(Status::error, tr("{}; {}", result.reason, doubt));
  }

  void try_limits(Result& result) const {
    Result trial = result;
    apply_limits(trial);
    if (!trial.missed && !trial.doubtful_miss) return;
    result.conclude(Status::error, tr("the variant '{}' is not known, and an ordinary run would be {}",
                                      measurement_.variant, trial.reason));
  }

  /// Of the outcomes of several limits, the highest is shown.
  static int rank_of(const Result& trial, bool excused) {
    if (trial.status == Status::pass) return trial.floor ? 2 : 3;
    return trial.status == Status::fail ? 5 : excused ? 1 : 4;
  }

  /// The first limit that is missed is the one shown, or else the first that could be applied.
  void apply_limits(Result& result) const {
    if (measurement_.shape.nodes == 0 && measurement_.test.is(Scope::collective) &&
        !profile_->limits.empty()) {
      result.conclude(Status::error, tr("its shape is unknown, so no limit can be chosen; pass --shape"));
      return;
    }
    std::optional<Result> shown;
    int shown_rank = 0;
    Message passed_over;
    Messages other_misses;
    for (const Limit* limit : limits_) {
      if (!fabric_.is_on_path(*result.group, limit->path).value_or(limit->required)) continue;
      Result trial = against(*limit, result);
      // A sweep that lacks a limit's size can still pass by the other limits, unless that one is required.
      const bool excused = trial.point == nullptr && !limit->required;
      const int rank = rank_of(trial, excused);
      if (excused) {
        passed_over += tr("; the limit at {} was not applied, since that size was not measured",
                          limit->statistic.text());
      }
      if (trial.missed && shown_rank == rank) {
        other_misses.push_back(tr("at {}, {} is {}", limit->statistic.text(),
                                  format_figure(quoted_value(trial.value, measurement_.test, limit)),
                                  trial.reason));
      }
      if (rank <= shown_rank) continue;
      shown = std::move(trial);
      shown_rank = rank;
    }
    if (!shown || is_the_wrong_hardware(result)) return;
    if (shown->point == nullptr) take_point(*shown, result.statistic, result.point);
    result = std::move(*shown);
    result.reason += result.status == Status::pass ? passed_over : further_misses(result, other_misses);
  }

  /// node_check's collectives have limits at two sizes, so a miss says which.
  [[nodiscard]] Message further_misses(const Result& result, const Messages& others) const {
    const bool sized =
        result.missed && result.statistic.kind == Statistic::Kind::size && !measurement_.item.empty();
    return (sized ? tr(" at {}", result.statistic.text()) : "") +
           (others.empty() ? "" : tr("; {}", join(others, tr("; "))));
  }

  [[nodiscard]] Result against(const Limit& limit, Result result) const {
    const Group& group = *result.group;
    // A table with one figure and no size has already chosen its statistic.
    const bool single = largest_size(group) == 0 && limit.statistic.kind != Statistic::Kind::size;
    take_point(result, limit.statistic, single ? result.point : point_to_judge(result, limit.statistic));
    const Threshold threshold = threshold_for(limit, result, *profile_, fabric_);
    result.threshold = threshold.value;
    result.tolerance = limit.tolerance;
    result.limit_source = limit.source;
    result.applied = &limit;
    result.floor = threshold.floor;
    if (std::isnan(result.threshold)) {
      result.conclude(Status::error, tr("its limit is a share of the ceiling, which is unknown; pass "
                                        "--rails, or give the profile its hardware"));
    } else if (!fabric_.is_on_path(group, limit.path)) {
      result.conclude(Status::skip,
                      tr("its limit depends on the hosts' leaves, so add the topology to the inputs"));
    } else if (result.point == nullptr) {
      result.conclude(Status::skip,
                      tr("the limit is for {}, which was not measured", limit.statistic.text()));
    } else {
      Messages basis = threshold.basis;
      if (result.point->in_place) basis.push_back(tr("measured in place"));
      if (limit.statistic.kind == Statistic::Kind::p99) basis.emplace_back(limit.statistic.text());
      if (!limit.clause.empty()) basis.push_back(tr("clause {}", limit.clause));
      compare(result, limit, basis.empty() ? "" : tr(" ({})", join(basis)));
    }
    if (result.missed && measurement_.runs < limit.runs) {
      put_in_doubt(
          result,
          tr("the limit is for the mean of {} runs, which nccl_matrix makes when it is given this profile",
             limit.runs));
    } else if (result.missed && measurement_.groups_at_once > 1) {
      put_in_doubt(result, tr("{} groups of hosts were tested at once, so retest this host",
                              measurement_.groups_at_once));
    } else if (result.missed && !threshold.miss_doubt.empty() && result.value >= threshold.sure_fail) {
      put_in_doubt(result, threshold.miss_doubt);
    } else if (result.status == Status::pass && result.value < threshold.sure_pass * (1 - limit.tolerance)) {
      result.conclude(Status::error, tr("{}; {}", result.reason, threshold.pass_doubt));
    }
    return result;
  }

  static void compare(Result& result, const Limit& limit, const Message& basis) {
    const bool upper = limit.kind == Limit::Kind::at_most;
    const double miss =
        result.value == result.threshold ? 0 : (result.value / result.threshold - 1) * (upper ? 1 : -1);
    const Message target = format_quoted(result.threshold, result.measurement->test, &limit) + basis;
    constexpr double arithmetic_slack = 1e-12;
    if (miss <= arithmetic_slack) return result.conclude(Status::pass, tr("meets {}", target));
    // A share of a count, a percentage or a temperature would only confuse.
    const bool relative = result.threshold > 0 && !has(Strings{"", "%", "C"}, result.unit());
    const Message missing = !relative ? (upper ? tr("above {}", target) : tr("below {}", target))
                            : upper   ? tr("{} above {}", format_percent(miss), target)
                                      : tr("{} below {}", format_percent(miss), target);

    if (miss <= limit.tolerance + arithmetic_slack) {
      return result.conclude(Status::pass, tr("{}, within the tolerance", missing));
    }
    if (!reaches(*result.group, limit.from_bytes)) {
      return result.conclude(Status::skip,
                             tr("the sweep stops at {}, and the limit applies only from {}",
                                format_size(largest_size(*result.group)), format_size(limit.from_bytes)));
    }
    if (result.measurement->test->sense == BetterDirection::coverage) {
      return result.conclude(Status::skip, tr("{}, which the profile needs", missing));
    }
    result.missed = true;
    const Message& note = result.group->note;
    result.conclude(Status::fail, note.empty() ? missing : tr("{} ({})", missing, note));
  }

  void apply_assumed_bound(Result& result) const {
    const NodeLinks links = as_used(fabric_.links_for_limits(*result.group), result.conditions, measurement_);
    const double bound = ceiling_for(measurement_, links).hard;
    if (!exceeds(result, bound)) return;
    result.conclude(
        Status::error,
        tr("above the {} GB/s that the profile's {}G rails allow: check the unit, or pass --rails",
           format_figure(bound), profile_->hardware.rails.text()));
  }

  /// What rules out a pass even though the figure is good enough.
  void apply_conditions(Result& result) const {
    const Group& group = *result.group;
    if (!group.doubt.empty()) result.conclude(Status::error, group.doubt);
    if (exceeds_hard_bound(result)) {
      result.conclude(Status::error,
                      tr("above the hard bound of {} GB/s: the inventory or the timing is wrong",
                         format_figure(result.ceiling.hard)));
    }
    if (result.rails_assumed && !exceeds_hard_bound(result)) apply_assumed_bound(result);
    if (!result.gated) return;
    const bool may_collapse = profile_->collapse_fails && measurement_.shape.ranks() != 1;
    if (const Point* low = may_collapse ? find_collapse(group, measurement_.test) : nullptr) {
      result.conclude(Status::fail,
                      tr("falls to {} GB/s at {}", format_figure(low->value), format_size(low->bytes)) +
                          (low->in_place ? tr(" in place") : ""));
    }
    const bool networked = measurement_.test.is(Scope::collective) && measurement_.shape.nodes > 1 &&
                           (!result.conditions.one_domain || result.conditions.domain_guessed);
    if (profile_->transport.empty() || !networked) return;
    const Transport& used = *group.transport;
    if (used.uses_sockets() || (profile_->transport == "gpudirect" && used.lacks_gpudirect())) {
      result.conclude(Status::fail,
                      tr("the profile requires {}, and NCCL used {}", profile_->transport, used.summary()));
    } else if (used.network_links == 0 && result.status != Status::fail) {
      result.conclude(Status::error, tr("the profile requires {}, and there is no NCCL log to show it",
                                        profile_->transport));
    }
  }

  const Run& run_;
  const Measurement& measurement_;
  const std::optional<Profile>& profile_;
  const Fabric& fabric_;
  bool in_use_;
  Message not_gated_;
  Message without_a_limit_ = tr("no profile");
  std::vector<const Limit*> limits_;
};

/// A broken group is worse than a slow one.
auto badness(const Result& result) {
  const double slowness = result.measurement->test.less_is_better() ? result.value : -result.value;
  return std::tuple(result.status, result.group->health,
                    std::isnan(slowness) ? std::numeric_limits<double>::infinity() : slowness);
}

}  // namespace

bool exceeds_hard_bound(const Result& result) { return exceeds(result, result.ceiling.hard); }

std::optional<Result> at_full_size(const Result& result) {
  if (result.statistic.kind != Statistic::Kind::size || result.statistic.bytes >= 256 * mib)
    return std::nullopt;
  const Statistic usual = Statistic::usual_for(result.measurement->test);
  const Point* point = pick_point(*result.group, result.measurement->test, usual);
  if (point == nullptr || point == result.point) return std::nullopt;
  Result full = result;
  take_point(full, usual, point);
  full.missed = false;
  if (full.healthy > 0) full.healthy = at_its_size(healthy_for(*full.measurement, full.usual_links), full);
  return full;
}

Result judge_case(const Run& run, const Measurement& measurement, const Standard& standard) {
  const GroupJudge judge(run, measurement, standard);
  Result worst;
  std::map<Status, std::size_t> tally;
  std::vector<GroupVerdict> verdicts;
  verdicts.reserve(measurement.groups.size());
  for (const Group& group : measurement.groups) {
    Result next = judge.judge(group);
    ++tally[next.status];
    verdicts.push_back(judge.summarise(next));
    if (worst.group == nullptr || badness(next) > badness(worst)) worst = std::move(next);
  }
  worst.groups = std::move(verdicts);
  if (measurement.groups.size() > 1 && worst.status > Status::evidence) {
    worst.reason += tr(" (in {} of its {} results)", tally[worst.status], measurement.groups.size());
  }
  return worst;
}

}  // namespace shakedown
