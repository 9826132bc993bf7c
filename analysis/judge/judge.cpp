#include "analysis/judge/judge.h"

#include <unordered_set>

#include "analysis/judge/case_judge.h"
#include "analysis/judge/comparison.h"
#include "analysis/judge/profile_choice.h"
#include "analysis/judge/sweeps.h"
#include "lib/core/host_list.h"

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
void check_fit(Judgement& judgement, const Run& run, const JudgeOptions& options, bool networked) {
  if (judgement.profile->needs_gpus && !run.real_hardware()) {
    judgement.add_gap(
        &run, tr("{} cannot pass {}, a profile for real GPUs", run.pretence(), judgement.profile->name));
  }
  if (judgement.inputs->gpu_models.empty() &&
      !gpu_unlike(*judgement.profile, *judgement.inputs, run, {}).empty()) {
    judgement.add_gap(&run, tr("no profile judges its {}; give it to analyze by itself", run.gpu_name));
  }
  // node_check has a result for it. With --devices the user has chosen the rails.
  const bool unused_ports = std::ranges::any_of(run.rails, [](const Rail& rail) { return rail.side; });
  if (run.tool == Tool::rdma_matrix && run.cluster && unused_ports) {
    if (const auto complaint = too_few_rails(run, *judgement.profile, options.rails)) {
      judgement.add_gap(&run, *complaint);
    }
  }
  if (networked && Fabric(run, judgement.profile, options).rails_assumed()) {
    judgement.rails_guessed = true;
    add_once(judgement.cautions,
             tr("The inputs do not say what rails the nodes have, so the limits assume {}G. "
                "Pass --rails if that is wrong",
                judgement.profile->hardware.rails.text()));
  }
}

void describe_runs(Judgement& judgement, const Inputs& inputs, const JudgeOptions& options) {
  const std::set<std::string> absent = absent_hosts(inputs);
  std::set<const Run*> networked;
  for (const GroupRef& ref : judgement.group_refs()) {
    const Measurement& measurement = ref.measurement();
    if ((measurement.shape.nodes > 1 && !ref.verdict().one_domain) || measurement.test.is(Scope::rdma))
      networked.insert(ref.result->run);
  }
  for (const Run& run : inputs.runs) {
    // That a host which could not take part lacks a stage goes without saying.
    const auto is_absent = [&](const std::string& host) {
      return absent.contains(host) || run.retested.contains(host);
    };
    if (run.tool != Tool::accept || run.hosts.empty() || !std::ranges::all_of(run.hosts, is_absent)) {
      for (const Message& gap : run.gaps) judgement.add_gap(&run, gap);
    }
    if (run.rehearsal) {
      add_once(judgement.cautions, tr("REHEARSAL: the nodes were pretended or shared GPUs, so the speeds say "
                                      "nothing about a cluster"));
    }
    if (run.backend == "mpi") {
      add_once(judgement.cautions, tr("MPI BACKEND: host memory was measured, not GPUs"));
    }
    if (run.backend == "cpu")
      add_once(judgement.cautions, tr("CPU PATH: the training ran on CPUs, not GPUs"));
    if (judgement.profile && run.tool != Tool::readings)
      check_fit(judgement, run, options, networked.contains(&run));
  }
  for (const Message& message : inputs.unreadable) judgement.add_gap(nullptr, tr("unreadable: {}", message));
  if (judgement.profile && !judgement.profile->caution.empty())
    judgement.cautions.push_back(Message::stored(judgement.profile->caution));
}

/// Readings say what is amiss with a host, and never that it meets a profile.
void check_readings(Judgement& judgement) {
  std::set<Area> areas;
  Strings nameless;
  for (const GroupRef& ref : judgement.group_refs()) {
    if (*areas.insert(ref.result->area()).first == Area::readings && !ref.good() && ref.group().hosts.empty())
      add_once(nameless, ref.result->run->program());
  }
  if (!nameless.empty()) {
    judgement.add_gap(nullptr,
                      tr("the output of {} shows a fault, and does not say on which host. Put the host's "
                         "name in the name of its file or folder, or before each line as pdsh does",
                         join(nameless)));
  }
  if (judgement.profile && areas == std::set<Area>{Area::readings}) {
    judgement.add_gap(nullptr, tr("the inputs hold only readings, and none of the tests that {} asks for",
                                  judgement.profile->name));
  }
}

/// Tables and perftest never check data, and nccl-tests can be told not to.
void note_unchecked(Judgement& judgement) {
  const auto unchecked = std::ranges::count_if(judgement.results, [](const Result& result) {
    const std::vector<Point>& points = result.group->points;
    return result.measurement->test.has_peers() && !points.empty() &&
           std::ranges::none_of(points, [](const Point& point) { return point.wrong.has_value(); });
  });
  if (unchecked == 0) return;
  judgement.cautions.push_back(tr("For {} of {}, the input does not say whether the data arrived correct",
                                  unchecked, tr_n(judgement.results.size(), "{} result", "{} results")));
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
void note_undeclared(Judgement& judgement) {
  std::vector<Selector> selectors = judgement.profile->required;
  for (const Limit& limit : judgement.profile->limits) selectors.push_back(limit.selector);
  for (const Selector& selector : selectors) {
    if (!selector.undeclared) continue;
    add_once(judgement.cautions, tr("The limit on {} was not applied: no input is from {}",
                                    join(names_of(selector.tests)), selector.program));
  }
}

}  // namespace

std::vector<Result> judge_cases(const std::vector<Run>& runs, const Judgement& judgement,
                                JudgeOptions options) {
  options.topology = &judgement.inputs->wiring.best();
  std::vector<Result> results;
  for (const Run& run : runs) {
    std::map<const std::optional<Profile>*, Fabric> fabrics;
    const bool in_use = options.gate && found_other_processes(run);
    for (const Measurement& measurement : run.measurements) {
      const Strings& hosts = measurement.groups[0].hosts;
      const std::optional<Profile>& profile = judgement.profile_for(hosts);
      const Fabric& fabric = fabrics.try_emplace(&profile, run, profile, options).first->second;
      const std::string other_gpu = profile ? gpu_unlike(*profile, *judgement.inputs, run, hosts) : "";
      results.push_back(judge_case(run, measurement, {profile, fabric, other_gpu, in_use}));
    }
  }
  sort_results(results);
  return results;
}

namespace {

void describe_scope(Judgement& judgement, const JudgeOptions& options) {
  std::set<Area> areas;
  std::unordered_set<std::string_view> hosts;
  for (const Result& result : judgement.results) {
    areas.insert(result.area());
    const auto is_judged = [](const GroupVerdict& group) { return group.judged && !group.floor; };
    if (result.measurement->test.is_a_speed() && result.area() != Area::readings &&
        std::ranges::any_of(result.groups, is_judged))
      judgement.speed_judged = true;
    for (const Group& group : result.measurement->groups) {
      hosts.insert(group.hosts.begin(), group.hosts.end());
    }
  }
  judgement.depth = depth_of(judgement, options);
  judgement.scope = tr("{}: {}{}",
                       options.complete ? (judgement.depth.kind == Depth::Kind::quick
                                               ? tr("a quick test of every part of the profile")
                                               : tr("every part of the profile"))
                       : areas.empty()  ? tr("nothing")
                                        : list_of(areas),
                       tr_n(judgement.results.size(), "{} case", "{} cases"),
                       hosts.empty() ? "" : tr(" on {}", tr_n(hosts.size(), "{} host", "{} hosts")));
}

}  // namespace

JudgeOptions with_stored_choices(JudgeOptions options, const Inputs& inputs) {
  if (!options.rails) options.rails = inputs.rails;
  if (options.without.empty()) options.without = inputs.without;
  return options;
}

Judgement judge(const Inputs& inputs, JudgeOptions options, const std::vector<Baseline>& baselines) {
  options.topology = &inputs.wiring.best();
  Judgement judgement{.inputs = &inputs, .host_index = {inputs, options.without}, .without = options.without};
  choose_profile(judgement, inputs, options.profile);
  if (judgement.profile) judgement.profile = judgement.profile->for_fleet_of(judgement.host_index.count());
  if (options.gate && judgement.profile) narrow_to_the_gate(*judgement.profile, inputs);
  judgement.results = judge_cases(inputs.runs, judgement, options);
  for (const Baseline& baseline : baselines) {
    const std::vector<Result> earlier = judge_cases(baseline.inputs.runs, judgement, options);
    judgement.baselines.emplace_back(&baseline, compare_with_baseline(judgement.results, earlier, baseline));
    add_changes(judgement, earlier, baseline);
  }
  add_scaling(judgement.results);
  add_training_scaling(judgement.results);
  compare_variants(judgement.results, judgement.profile ? judgement.profile->variant : "pxn_on");

  describe_scope(judgement, options);
  // Slurm's view alone has nothing that could be found at fault, and a profile asks for more than cables.
  const bool only_cabling =
      judgement.results.empty() && !judgement.profile && inputs.measured.empty() &&
      (!inputs.wiring.cabled.cables.empty() || has(inputs.wiring.tools, "ibqueryerrors"));
  if (only_cabling) judgement.scope = tr("the cabling alone: no host was measured, and none is accepted");
  describe_runs(judgement, inputs, options);
  note_unchecked(judgement);
  check_readings(judgement);
  if (judgement.profile) note_undeclared(judgement);
  judge_suites(judgement);
  check_expected_hosts(judgement);
  check_identities(judgement);
  check_topology(judgement);
  if (options.complete && !judgement.profile && !judgement.results.empty())
    judgement.add_gap(nullptr, tr("--complete needs a profile, and there is none"));
  if (judgement.results.empty() && !only_cabling)
    judgement.add_gap(nullptr, tr("the inputs hold no measurement"));
  if (!options.without.empty()) {
    judgement.cautions.push_back(
        tr("The results of {} are still counted and listed, and do not decide the verdict",
           host_list(options.without)));
  }
  return judgement;
}

}  // namespace shakedown
