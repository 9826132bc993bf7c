#include "analysis/judge/judge.h"

#include "analysis/judge/case_judge.h"
#include "analysis/judge/comparison.h"
#include "analysis/judge/profile_choice.h"
#include "analysis/judge/sweeps.h"

namespace shakedown {
namespace {

/// Tests in their usual order, shapes ascending. RDMA results keep the order of the inputs.
void sort_results(std::vector<Result>& results) {
  const Tests& tests = built_in_tests();
  std::vector<std::tuple<std::ptrdiff_t, Shape, std::size_t>> order;
  for (const Result& result : results) {
    const Test& test = result.measurement->test;
    const auto place =
        std::ranges::find(tests, test.is(Scope::rdma) || test.is(Role::unnamed) ? "ib_reach" : test);
    order.emplace_back(place - tests.begin(), result.measurement->shape, order.size());
  }
  std::ranges::sort(order);
  std::vector<Result> sorted;
  sorted.reserve(results.size());
  for (const auto& [test, shape, index] : order) sorted.push_back(std::move(results[index]));
  results = std::move(sorted);
}

/// Says where the profile is not for this run, or has to assume something of it.
void check_fit(Report& report, const Run& run, const JudgeOptions& options, bool networked) {
  if (report.profile->needs_gpus && !run.real_hardware()) {
    report.add_gap(&run,
                   tr("{} cannot pass {}, a profile for real GPUs", run.pretence(), report.profile->name));
  }
  if (report.profile->automatic && !gpus_match(run, report.profile->hardware).value_or(true)) {
    report.add_gap(&run, tr("no profile judges its {}; give it to analyze by itself", run.gpu_name));
  }
  // node_check has a result for it. With --devices the user has chosen the rails.
  const bool unused_ports = std::ranges::any_of(run.rails, [](const Rail& rail) { return rail.side; });
  if (run.tool == Tool::rdma_matrix && run.cluster && unused_ports) {
    if (const auto complaint = too_few_rails(run, run.cluster->hosts[0], *report.profile, options.rails)) {
      report.add_gap(&run, *complaint);
    }
  }
  if (networked && Fabric(run, report.profile, options).rails_assumed()) {
    report.rails_guessed = true;
    add_once(report.cautions, tr("The inputs do not say what rails the nodes have, so the limits assume {}G. "
                                 "Pass --rails if that is wrong",
                                 report.profile->hardware.rails.text()));
  }
}

void describe_runs(Report& report, const Inputs& inputs, const JudgeOptions& options) {
  std::set<const Run*> networked;
  for (const GroupRef& ref : report.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if ((measurement.shape.nodes > 1 && !ref.verdict().one_domain) || measurement.test.is(Scope::rdma))
      networked.insert(ref.result->run);
  }
  for (const Run& run : inputs.runs) {
    for (const Message& failure : run.failures) report.failures.push_back(tr("{}: {}", run.source, failure));
    for (const Message& gap : run.gaps) report.add_gap(&run, gap);
    if (run.rehearsal) {
      add_once(report.cautions, tr("REHEARSAL: the nodes were pretended or shared GPUs, so the speeds say "
                                   "nothing about a cluster"));
    }
    if (run.backend == "mpi") {
      add_once(report.cautions, tr("MPI BACKEND: host memory was measured, not GPUs"));
    }
    if (run.backend == "cpu") add_once(report.cautions, tr("CPU PATH: the training ran on CPUs, not GPUs"));
    if (report.profile) check_fit(report, run, options, networked.contains(&run));
  }
  for (const Message& message : inputs.unreadable) report.add_gap(nullptr, tr("unreadable: {}", message));
  if (report.profile && !report.profile->caution.empty())
    report.cautions.push_back(Message::stored(report.profile->caution));
}

/// Tables and perftest never check data, and nccl-tests can be told not to.
void note_unchecked(Report& report) {
  const auto unchecked = std::ranges::count_if(report.results, [](const Result& result) {
    const std::vector<Point>& points = result.group->points;
    return result.measurement->test.has_peers() && !points.empty() &&
           std::ranges::none_of(points, [](const Point& point) { return point.wrong.has_value(); });
  });
  if (unchecked == 0) return;
  report.cautions.push_back(tr("For {} of {}, the input does not show that the data was checked", unchecked,
                               tr_n(report.results.size(), "{} result", "{} results")));
}

bool found_other_processes(const Run& run) {
  return std::ranges::any_of(run.measurements, [](const Measurement& measurement) {
    return measurement.test == "other_processes" &&
           std::ranges::any_of(measurement.groups, [](const Group& group) {
             return !group.points.empty() && group.points[0].value > 0;
           });
  });
}

/// Nothing has confirmed the names in such a limit, so a slip in them must not go unseen.
void note_undeclared(Report& report) {
  std::vector<Selector> selectors = report.profile->required;
  for (const Limit& limit : report.profile->limits) selectors.push_back(limit.selector);
  for (const Selector& selector : selectors) {
    if (!selector.undeclared) continue;
    add_once(report.cautions, tr("The limit on {} was not applied: no input is from {}",
                                 join(names_of(selector.tests)), selector.program));
  }
}

}  // namespace

std::vector<Result> judge_cases(const Inputs& inputs, const std::optional<Profile>& profile,
                                const JudgeOptions& options) {
  std::vector<Result> results;
  for (const Run& run : inputs.runs) {
    const Fabric fabric(run, profile, options);
    const bool in_use = options.gate && found_other_processes(run);
    for (const Measurement& measurement : run.measurements) {
      results.push_back(judge_case(run, measurement, profile, fabric, in_use));
    }
  }
  sort_results(results);
  return results;
}

Report judge(const Inputs& inputs, JudgeOptions options) {
  options.topology = &inputs.wiring.best();
  Report report;
  report.inputs = &inputs;
  choose_profile(report, inputs, options.profile);
  if (options.gate && report.profile) narrow_to_the_gate(*report.profile, inputs);
  report.results = judge_cases(inputs, report.profile, options);
  add_scaling(report.results);
  add_training_scaling(report.results);
  compare_variants(report.results, report.profile ? report.profile->variant : "pxn_on");

  std::set<Area> areas;
  std::set<std::string> hosts;
  for (const Result& result : report.results) {
    areas.insert(result.area());
    const auto is_judged = [](const GroupVerdict& group) { return group.judged && !group.floor; };
    if (result.measurement->test.is_a_speed() && std::ranges::any_of(result.groups, is_judged))
      report.speed_judged = true;
    for (const Group& group : result.measurement->groups) {
      hosts.insert(group.hosts.begin(), group.hosts.end());
    }
  }
  report.depth = depth_of(report, options);
  report.scope = tr("{}: {}{}",
                    options.complete ? (report.depth.kind == Depth::Kind::quick
                                            ? tr("a quick test of every part of the profile")
                                            : tr("every part of the profile"))
                    : areas.empty()  ? tr("nothing")
                                     : list_of(areas),
                    tr_n(report.results.size(), "{} case", "{} cases"),
                    hosts.empty() ? "" : tr(" on {}", tr_n(hosts.size(), "{} host", "{} hosts")));
  // Slurm's view alone has nothing that could be found at fault, and a profile asks for more than cables.
  const bool only_cabling =
      report.results.empty() && !report.profile && inputs.measured.empty() &&
      (!inputs.wiring.cabled.cables.empty() || has(inputs.wiring.tools, "ibqueryerrors"));
  if (only_cabling) report.scope = tr("the cabling alone: no host was measured, and none is accepted");
  describe_runs(report, inputs, options);
  note_unchecked(report);
  if (report.profile) note_undeclared(report);
  judge_suites(report);
  if (options.complete && !report.profile)
    report.add_gap(nullptr, tr("--complete needs a profile, and there is none"));
  if (report.results.empty() && !only_cabling) report.add_gap(nullptr, tr("the inputs hold no measurement"));
  return report;
}

}  // namespace shakedown
