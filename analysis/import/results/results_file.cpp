#include "analysis/import/known_errors.h"
#include "analysis/import/readers.h"
#include "analysis/import/results/check_cases.h"
#include "analysis/import/results/large_runs.h"
#include "analysis/import/results/outcomes.h"
#include "analysis/import/results/own_bounds.h"
#include "analysis/import/results/tuning.h"
#include "analysis/import/soak/record.h"
#include "lib/core/error.h"
#include "lib/core/secrets.h"
#include "lib/plan/rails.h"

namespace shakedown {
namespace {

/// For the cases that are not a check's own, by what their figures are about.
std::vector<Measurement> import_case(const Manifest& manifest, const Case& planned,
                                     const std::vector<Outcome>& outcomes) {
  const Test test = planned.test;
  if (test.is(Scope::rdma)) return import_rdma_case(manifest, planned, outcomes);
  if (!planned.readings) return {import_collective_case(manifest, planned, outcomes)};
  if (test.is(Scope::training)) return {import_training_case(manifest, planned, outcomes)};
  throw Error("it holds the test '{}', which this release does not know", test);
}

void name_program(const Manifest& manifest, Run& run) {
  const auto* const name = std::find(
      tool_names.begin(), &tool_names.at(static_cast<std::size_t>(Tool::own_checks)), manifest.program);
  run.tool = static_cast<Tool>(name - tool_names.begin());
  run.own_name = manifest.program;
  for (const Test& test : manifest.metrics) {
    Metric metric = *test;
    metric.program = manifest.program;
    run.metrics.emplace_back(std::move(metric));
  }
}

/// By item. node_check gives each case the settings of all its items, and their names say whose they are.
std::map<std::string, Load> loads_of(const Plan& plan) {
  std::map<std::string, Load> loads;
  for (const Case& planned : plan.cases) {
    if (planned.item.empty() || !planned.skip_reason.empty() || !planned.parameters.is_object()) continue;
    Load& load = loads[planned.item];
    const bool multiplies = has(Strings{"compute", "stress", "corruption"}, planned.item);
    for (const auto& [key, value] : planned.parameters.items()) {
      if (key == "directory" && value.is_string()) load.place = value;
      if (!value.is_number()) continue;
      if (key == "seconds") {
        load.amounts[key] +=
            value.get<double>() * static_cast<double>(plan.tilings[planned.tiling].rounds.size());
      } else if (key == "bytes" || key == "files" || (key == "gemm_size" && multiplies) ||
                 key.starts_with(planned.item == "memory" ? "pattern_" : planned.item + "_")) {
        load.amounts[key] = value;
      }
    }
  }
  return loads;
}

/// Joins what is read of one measurement in several batches of hosts.
class MeasurementList {
 public:
  MeasurementList(std::vector<Measurement>& all, std::size_t batches) : all_(all), batches_(batches) {}

  /// `origin` tells apart the cases that they came from.
  void add(std::size_t origin, std::vector<Measurement> some) {
    std::map<CaseKey, int> seen;
    for (Measurement& measurement : some) {
      if (measurement.groups.empty()) continue;
      shared_.share(measurement);
      const auto [entry, added] =
          places_.try_emplace({origin, measurement.key(), seen[measurement.key()]++}, all_.size());
      if (added) {
        // Growing by steps would leave holes in the heap, as large as the largest lists that there are.
        measurement.groups.reserve(measurement.groups.size() * batches_);
        all_.push_back(std::move(measurement));
        continue;
      }
      std::ranges::move(measurement.groups, std::back_inserter(all_[entry->second].groups));
    }
  }

 private:
  std::vector<Measurement>& all_;
  std::size_t batches_;
  std::map<std::tuple<std::size_t, CaseKey, int>, std::size_t> places_;
  SharedValues shared_;
};

void import_cases(RecordedRun& recorded, Run& run, HostRange hosts, MeasurementList& list) {
  const Manifest& manifest = recorded.manifest;
  CheckImporter checks(manifest, run.metrics, hosts);
  for (std::uint32_t index = 0; index < manifest.plan.cases.size(); ++index) {
    const Case& planned = manifest.plan.cases[index];
    const std::vector<Outcome> outcomes = outcomes_of(recorded, index, hosts);
    if (planned.test == layer_test) run.step = planned.parameters.get<JobStep>();
    if (planned.timeline) import_soak(recorded, index, outcomes, run);
    const bool taken = planned.timeline || (!planned.item.empty() && checks.add(planned, outcomes));
    std::vector<Measurement> measurements =
        taken ? std::vector<Measurement>{} : import_case(manifest, planned, outcomes);
    for (Measurement& measurement : measurements) {
      measurement.diagnostic = planned.diagnostic;
      measurement.item = planned.item;
      for (const Variant& variant : manifest.plan.variants) {
        if (variant.name == planned.variant) measurement.settings = variant.environment;
      }
    }
    list.add(index, std::move(measurements));
    // Its points are copied now. Freeing them as we go halves the memory that a large file takes.
    const TrialKey end = hosts.is_all() ? TrialKey{index + 1} : TrialKey{index, 0, hosts.end};
    recorded.trials.erase(recorded.trials.lower_bound({index, 0, hosts.first}),
                          recorded.trials.lower_bound(end));
  }
  std::vector<Measurement> figures = checks.finish();
  if (!hosts.is_all()) std::ranges::for_each(figures, fold_alike_gpus);
  list.add(manifest.plan.cases.size(), std::move(figures));
}

/// In what a worker noted of its own port or GPU, and in what NCCL warned of. `group_of` has seen to the
/// errors that ended a worker's job.
void recognise_errors(const Measurement& measurement, Group& group, const std::string& nccl) {
  const std::string reason = group.errors.empty() ? group.reason.english() : "";
  const Transport& used = *group.transport;
  // A crash leaves no words, and is known by when it came.
  const bool at_the_start = used.adapters_found > 0 && used.network_links + used.p2p_links == 0;
  const std::string crash =
      at_the_start ? fmt::format("NCCL {} found RDMA adapters, and before any connection {}", nccl, reason)
                   : reason;
  for (const std::string& text : {crash, " NCCL WARN " + used.first_warning}) {
    std::optional<ErrorSighting> seen = recognise_error(text);
    if (!seen) continue;
    seen->host = group.hosts.size() == 1    ? group.hosts[0]
                 : group.errors.size() == 1 ? group.errors[0].host
                                            : "";
    if (measurement.test.is(Scope::rdma) && !group.endpoints.empty() &&
        (group.hosts.size() == 1 || seen->error->blames == KnownError::Blames::path)) {
      seen->host = group.hosts[0];
      seen->device = group.endpoints[0];
    }
    add_sighting(group.errors.edit(), std::move(*seen));
  }
  name_culprits_of_errors(group);
}

void recognise_errors(const Cluster& cluster, Run& run) {
  for (const Host& host : cluster.hosts) {
    // The MPI backend and the CPU path are meant for machines with no GPU at all.
    std::optional<ErrorSighting> seen = recognise_error(host.gpu_problem());
    if (!seen || seen->error->id == "no_gpu") continue;
    seen->host = host.name;
    run.errors.push_back(std::move(*seen));
  }
  Environment facts = cluster.hosts[0].facts;
  for (Measurement& measurement : run.measurements) {
    for (Group& group : measurement.groups) {
      // A case that was skipped for a host's own error only quotes that.
      if (group.health != Health::sound && (!group.hosts.empty() || run.errors.empty()))
        recognise_errors(measurement, group, facts["nccl"]);
    }
  }
}

void count_far_gpus(const Cluster& cluster, Run& run) {
  // It takes several passes over all hosts, and most files have no group that needs it.
  std::optional<std::set<HostGpu>> far;
  for (Measurement& measurement : run.measurements) {
    for (Group& group : measurement.groups) {
      if (!group.transport->lacks_gpudirect()) continue;
      if (!far) far = gpus_with_no_rail_beside(cluster);
      group.far_gpus = static_cast<std::uint8_t>(std::ranges::count_if(group.gpus, [&](int gpu) {
        return std::ranges::any_of(group.hosts, [&](const std::string& host) {
          return far->contains({host, gpu});
        });
      }));
    }
  }
}

/// Without PXN, an exchange must cross from one rail to another. If no group could, and all could with PXN,
/// the rails are probably separate fabrics.
void excuse_separate_rails(Run& run) {
  const auto all_are = [](const Measurement& measurement, bool (*is)(const Group&)) {
    return std::ranges::all_of(measurement.groups, is);
  };
  const auto is_sound = [](const Group& group) { return group.health == Health::sound; };
  const auto found_no_way = [](const Group& group) {
    return group.health == Health::failed && group.trouble == FailureKind::other && group.culprits.empty() &&
           std::ranges::none_of(group.errors, [](const ErrorSighting& seen) {
             return seen.error->blames == KnownError::Blames::host;
           });
  };
  for (Measurement& off : run.measurements) {
    const auto ran_with_pxn = [&](const Measurement& on) {
      return on.variant == "pxn_on" && on.test == off.test && on.shape == off.shape && all_are(on, is_sound);
    };
    if (off.variant != "pxn_off" || off.shape.nodes < 2 || off.test.collective().ring_passes > 0 ||
        !all_are(off, found_no_way) || std::ranges::none_of(run.measurements, ran_with_pxn))
      continue;
    for (Group& group : off.groups) {
      group.health = Health::unreliable;
      group.errors = {};
      group.remedy = Action::configure;
      group.reason =
          tr("it ran with PXN and not without, as where the rails are not joined. If that is the design, "
             "set NCCL_CROSS_NIC=0 or pass --pxn on ({})",
             group.reason);
    }
  }
}

}  // namespace

Run import_results_file(const Path& path, const std::string& source) {
  RecordedRunFile file(path, source);
  RecordedRun& recorded = file.recorded();
  Manifest& manifest = recorded.manifest;
  Run run{.source = source, .command = manifest.command, .backend = manifest.plan.backend};
  name_program(manifest, run);
  run.rehearsal = manifest.cluster.rehearsal;
  run.environment = recordable_variables(manifest.environment);
  run.profile = manifest.profile;
  if (const Gpu* gpu = manifest.cluster.first_gpu()) run.gpu_name = gpu->name;
  run.rails = manifest.plan.rails;
  if (!manifest.topology.empty()) run.topology = dump_of(std::move(manifest.topology));
  run.lost_hosts = find_lost_hosts(recorded);
  const std::vector<HostRange> batches = batches_of(manifest);
  MeasurementList list(run.measurements, batches.size());
  for (const HostRange hosts : batches) {
    file.read(hosts);
    excuse_those_left_waiting(recorded);
    import_cases(recorded, run, hosts, list);
  }
  set_tuning_aside(run);
  for (Measurement& health : link_health_of(run, manifest.cluster))
    run.measurements.push_back(std::move(health));
  recognise_errors(manifest.cluster, run);
  count_far_gpus(manifest.cluster, run);
  excuse_separate_rails(run);

  for (const RankFailure& lost : recorded.lost) {
    run.failures.push_back(explain_rank_failure(lost, manifest.cluster.describe_rank(lost.rank)));
  }
  const std::vector<Tiling>& tilings = manifest.plan.tilings;
  if (run.tool == Tool::nccl_matrix && run.tuning.empty() && manifest.cluster.hosts.size() == 2 &&
      std::ranges::any_of(tilings, [](const Tiling& t) { return t.spare_rounds > 0; })) {
    run.findings.push_back({FindingKind::cannot_locate, run.source,
                            tr("with only two hosts there is no fleet to compare with: if the pair is slow, "
                               "the search cannot tell which host is at fault. Add a third")});
  }
  run.gaps = stored(manifest.plan.omissions);
  if (!recorded.damage.empty())
    run.gaps.push_back(tr("the file is damaged: {}", join_some(recorded.damage, 3)));
  if (!recorded.ended && !manifest.plan.cases.empty()) {
    run.gaps.emplace_back(
        tr("the run has not ended: it was interrupted, or is still going. --resume completes it"));
  }
  run.ended = recorded.ended || manifest.plan.cases.empty();
  if (manifest.started_unix_time > 0) {
    run.started_unix_time = manifest.started_unix_time;
    run.set_fingerprint(std::hash<std::string>()(fmt::format("{} {}", run.started_unix_time, run.command)));
  }
  run.loads = loads_of(manifest.plan);
  run.cluster = std::move(manifest.cluster);
  return run;
}

}  // namespace shakedown
