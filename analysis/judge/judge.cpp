#include "analysis/judge/judge.h"

#include <set>

#include "analysis/judge/case_judge.h"
#include "analysis/judge/comparison.h"
#include "analysis/judge/coverage.h"
#include "analysis/judge/hardware.h"
#include "analysis/judge/profile_choice.h"
#include "analysis/judge/suite.h"
#include "analysis/judge/sweeps.h"

namespace shakedown {
namespace {

bool fulfils(const Result& result, const Selector& selector, const std::string& test) {
  const Measurement& measurement = *result.measurement;
  const bool shirks_the_fabric = measurement.variant == "loopback" && measurement.item.empty() &&
                                 result.run->cluster && result.run->cluster->host_count() > 1;
  return result.gated && measurement.test == test &&
         selector.matches(test, measurement.shape, result.run->program) &&
         (result.part() == part_of(test) || !selector.program.empty()) && !shirks_the_fabric;
}

/// Tests in their usual order, shapes ascending. RDMA results keep the order of the inputs.
void sort_results(std::vector<Result>& results) {
  const auto key = [](const Result& result) {
    const Strings& tests = known_tests();
    const std::string& test = result.measurement->test;
    return std::pair(
        std::find(tests.begin(), tests.end(), is_rdma_test(test) || !has(tests, test) ? "ib_reach" : test) -
            tests.begin(),
        result.measurement->shape);
  };
  std::stable_sort(results.begin(), results.end(),
                   [&](const Result& a, const Result& b) { return key(a) < key(b); });
}

void find_missing(Report& report, const std::set<std::string>& parts, bool complete) {
  const Profile& profile = *report.profile;
  std::vector<Selector> required = profile.required;
  for (const Limit& limit : profile.limits) {
    if (limit.required) required.push_back(limit.selector);
  }
  Strings absent;
  for (const Selector& selector : required) {
    for (const std::string& test : selector.tests) {
      const bool present = std::any_of(report.results.begin(), report.results.end(),
                                       [&](const Result& result) { return fulfils(result, selector, test); });
      if (!present &&
          (complete || parts.contains(selector.program == "node_check" ? "nodes" : part_of(test)))) {
        add_once(absent, selector.describe(test));
      }
    }
  }
  if (!absent.empty()) report.missing.push_back(fmt::format("{} requires {}", profile.name, join(absent)));
  // The training sweeps describe a machine, and need no limit.
  const bool any_limit = parts == std::set<std::string>{"training"} ||
                         std::any_of(report.results.begin(), report.results.end(), [](const Result& result) {
                           return result.status != Status::evidence && result.measurement->test != "ib_reach";
                         });
  if (absent.empty() && !any_limit && !profile.limits.empty() && !report.results.empty()) {
    report.missing.push_back(fmt::format("no limit of {} applies to these results", profile.name));
  }
}

/// A case that has a limit, and was measured only in ways that the limit does not judge, could be at any
/// speed.
void find_unjudged(Report& report) {
  std::set<std::string> judged;
  for (const Result& result : report.results) {
    if (result.gated) judged.insert(result.subject());
  }
  std::map<std::string, Strings> by_reason;
  for (const Result& result : report.results) {
    const Measurement& measurement = *result.measurement;
    if (result.status != Status::evidence || result.gated || measurement.diagnostic ||
        !result.run->real_hardware()) {
      continue;
    }
    const bool limited =
        std::any_of(report.profile->limits.begin(), report.profile->limits.end(), [&](const Limit& limit) {
          return limit.selector.matches(measurement.test, measurement.shape, result.run->program);
        });
    if (limited && !judged.contains(result.subject())) add_once(by_reason[result.reason], result.subject());
  }
  for (const auto& [reason, subjects] : by_reason) {
    report.missing.push_back(fmt::format("no result of {} could be judged: {}", join_some(subjects), reason));
  }
}

/// Says where the profile is not for this run, or has to assume something of it.
void check_fit(Report& report, const Run& run, const JudgeOptions& options) {
  if (report.profile->needs_gpus && !run.real_hardware()) {
    report.missing.push_back(fmt::format("{}: {} cannot pass {}, a profile for real GPUs", run.source,
                                         run.pretence(), report.profile->name));
  }
  if (report.profile->automatic && !gpus_match(run, report.profile->hardware).value_or(true)) {
    report.missing.push_back(
        fmt::format("{}: no profile judges its {}; give it to analyze by itself", run.source, run.gpu_name));
  }
  // node_check has a result for it. With --devices the user has chosen the rails.
  const bool unused_ports =
      std::any_of(run.rails.begin(), run.rails.end(), [](const Rail& rail) { return rail.side; });
  if (run.program == "rdma_matrix" && run.cluster && unused_ports) {
    if (const auto complaint = too_few_rails(run, run.cluster->hosts[0], *report.profile, options.rails)) {
      report.missing.push_back(fmt::format("{}: {}", run.source, *complaint));
    }
  }
  const bool networked =
      std::any_of(run.measurements.begin(), run.measurements.end(),
                  [](const Measurement& m) { return m.shape.nodes > 1 && is_collective(m.test); });
  if (networked && Fabric(run, report.profile, options.rails).rails_assumed()) {
    add_once(report.cautions, fmt::format("The inputs do not say what rails the nodes have, so the limits "
                                          "assume {}G. Pass --rails if that is wrong",
                                          report.profile->hardware.rails.text()));
  }
}

void describe_runs(Report& report, const Inputs& inputs, const JudgeOptions& options) {
  for (const Run& run : inputs.runs) {
    for (const std::string& failure : run.failures) {
      report.failures.push_back(fmt::format("{}: {}", run.source, failure));
    }
    for (const std::string& gap : run.gaps) report.missing.push_back(fmt::format("{}: {}", run.source, gap));
    if (run.rehearsal) {
      add_once(report.cautions, std::string("REHEARSAL: the nodes were pretended or shared GPUs, so the "
                                            "speeds say nothing about a cluster"));
    }
    if (run.backend == "mpi") {
      add_once(report.cautions, std::string("MPI BACKEND: host memory was measured, not GPUs"));
    }
    if (run.backend == "cpu") {
      add_once(report.cautions, std::string("CPU PATH: the training ran on CPUs, not GPUs"));
    }
    if (report.profile) check_fit(report, run, options);
  }
  for (const std::string& message : inputs.unreadable) report.missing.push_back("unreadable: " + message);
  if (report.profile && !report.profile->caution.empty()) report.cautions.push_back(report.profile->caution);
}

/// Tables and perftest never check data, and nccl-tests can be told not to.
void note_unchecked(Report& report) {
  const auto unchecked =
      std::count_if(report.results.begin(), report.results.end(), [](const Result& result) {
        const std::vector<Point>& points = result.group->points;
        return has(tabled_tests(), result.measurement->test) && !points.empty() &&
               std::none_of(points.begin(), points.end(),
                            [](const Point& point) { return point.wrong.has_value(); });
      });
  if (unchecked == 0) return;
  report.cautions.push_back(fmt::format("For {} of {}, the input does not show that the data was checked",
                                        unchecked, counted(report.results.size(), "result")));
}

/// "a, b and c".
std::string list_of(const std::set<std::string>& parts) {
  const Strings but_last(parts.begin(), std::prev(parts.end()));
  return (but_last.empty() ? "" : join(but_last) + " and ") + *parts.rbegin();
}

ExitCode verdict_of(const Report& report) {
  Status worst = Status::pass;
  for (const Result& result : report.results) {
    if (result.status != Status::skip || !result.dispensable) worst = std::max(worst, result.status);
  }
  if (worst == Status::fail || !report.failures.empty()) return ExitCode::fail;
  return worst > Status::evidence || !report.missing.empty() ? ExitCode::incomplete : ExitCode::pass;
}

}  // namespace

std::vector<Result> judge_cases(const Inputs& inputs, const std::optional<Profile>& profile,
                                const std::optional<Rails>& rails) {
  std::vector<Result> results;
  for (const Run& run : inputs.runs) {
    const Fabric fabric(run, profile, rails);
    for (const Measurement& measurement : run.measurements) {
      results.push_back(judge_case(run, measurement, profile, fabric));
    }
  }
  sort_results(results);
  return results;
}

Report judge(const Inputs& inputs, const JudgeOptions& options) {
  Report report;
  report.inputs = &inputs;
  choose_profile(report, inputs, options.profile);
  report.results = judge_cases(inputs, report.profile, options.rails);
  add_scaling(report.results);
  add_training_scaling(report.results);
  compare_variants(report.results, report.profile ? report.profile->variant : "pxn_on");

  std::set<std::string> parts;
  std::set<std::string> hosts;
  for (const Result& result : report.results) {
    parts.insert(result.part());
    for (const Group& group : result.measurement->groups) {
      hosts.insert(group.hosts.begin(), group.hosts.end());
    }
  }
  report.scope = fmt::format("{}: {}{}",
                             options.complete ? "every part of the profile"
                             : parts.empty()  ? "nothing"
                                              : list_of(parts),
                             counted(report.results.size(), "case"),
                             hosts.empty() ? "" : " on " + counted(hosts.size(), "host"));
  describe_runs(report, inputs, options);
  note_unchecked(report);
  judge_suites(report, options.complete);
  if (report.profile) {
    find_missing(report, parts, options.complete);
    find_unjudged(report);
    if (options.complete && !report.profile->required_items.empty()) require_every_host(report);
  }
  if (options.complete && !report.profile) {
    report.missing.emplace_back("--complete needs a profile, and there is none");
  }
  if (report.results.empty()) report.missing.emplace_back("the inputs hold no measurement");
  report.verdict = verdict_of(report);
  return report;
}

}  // namespace shakedown
