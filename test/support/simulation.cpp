#include "test/support/simulation.h"

#include <fcntl.h>

#include "bench/collectives/matrix.h"
#include "bench/rdma/rdma.h"
#include "lib/core/error.h"
#include "lib/plan/job_step.h"
#include "lib/results/create.h"
#include "lib/results/pack.h"
#include "lib/runner/coordinator/schedule.h"

namespace shakedown {
namespace {

Host simulated_host(int index, int gpus, int rails) {
  Host host{.name = fmt::format("node{}", index),
            .facts = {{"shakedown", "1"}, {"nccl", "2.28.9"}, {"net_plugin", "none"}}};
  for (int rail = 0; rail < rails; ++rail) {
    host.ports.push_back({fmt::format("mlx5_{}", rail), 1, "ACTIVE", "LinkUp", "InfiniBand", 400});
  }
  for (int gpu = 0; gpu < gpus; ++gpu) {
    host.gpus.push_back({fmt::format("GPU-{}-{}", index, gpu), "NVIDIA H100 80GB HBM3",
                         fmt::format("0000:{:02x}:00.0", 16 + gpu), "10de:2330", "96.00", 79 * gib});
    if (rails > 0) host.gpus.back().near_rails = {fmt::format("mlx5_{}", gpu * rails / gpus)};
  }
  return host;
}

std::vector<Sample> simulated_samples(const Case& planned, double busbw_gb_s) {
  const int ranks = planned.shape().ranks();
  std::vector<Sample> samples;
  for (const std::uint64_t size : planned.parameters.get<MeasureSettings>().sizes) {
    Sample sample{.status = SampleStatus::correct,
                  .point = static_cast<std::uint32_t>(samples.size()),
                  .iterations = 20,
                  .spread = 0.002};
    sample.bytes = geometry_of(parse_collective(planned.test), DataType::float32, size, ranks).bytes;
    sample.time_us = static_cast<double>(sample.bytes) *
                     std::max(parse_collective(planned.test).bus_factor(ranks), 0.5) / busbw_gb_s / 1e3;
    samples.push_back(sample);
  }
  return samples;
}

class SimulatedJob {
 public:
  SimulatedJob(const Path& path, const Manifest& manifest, const Simulation& simulation)
      : simulation_(simulation),
        recorded_{.manifest = manifest},
        layout_(create_results_file(path, manifest, space_for(manifest)).layout),
        file_(path, O_RDWR) {
    for (std::uint32_t rank = 0; rank < manifest.cluster.ranks.size(); ++rank) {
      writers_.emplace_back(file_, layout_, rank);
    }
  }

  std::size_t run() {
    std::size_t rounds = 0;
    for (const Block& block : blocks_of(recorded_.manifest.plan)) {
      const SpareRound further = recorded_.manifest.plan.uses(Backend::verbs) ? retest_round : search_round;
      for_each_round(recorded_, block, further,
                     [&](const std::vector<ScheduledCase>& schedule, bool /*spare*/) {
                       ++rounds;
                       for (const ScheduledCase& next : schedule) {
                         for (const ScheduledGroup& group : next.groups) {
                           if (simulation_.begin_group) simulation_.begin_group(next.groups.size());
                           run_trial({next.case_index, next.round, group.index, 1}, group.ranks);
                         }
                       }
                     });
    }
    writers_[0].append({{.kind = EventKind::run_ended, .trial = {.attempt = 1}}, {}, {}});
    std::vector<Extent> used(writers_.size());
    std::ranges::transform(writers_, used.begin(), &RankWriter::used);
    if (!simulation_.unpacked) pack_results_file(file_.path(), recorded_.manifest, used);
    return rounds;
  }

 private:
  void run_trial(const TrialKey& key, const std::vector<int>& ranks) {
    const Case& planned = recorded_.manifest.plan.cases[key.case_index];
    const double busbw_gb_s = simulation_.busbw_gb_s(planned, ranks);
    const std::vector<Sample> samples =
        planned.readings ? std::vector<Sample>{}
        : planned.test == layer_test
            ? std::vector<Sample>{{.status = SampleStatus::correct, .iterations = 5, .time_us = 9000}}
            : simulated_samples(planned, busbw_gb_s);
    Trial& trial = recorded_.trials[key];
    for (const int rank : ranks) {
      Entry entry{{.kind = EventKind::started,
                   .rank = static_cast<std::uint32_t>(rank),
                   .members = static_cast<std::uint32_t>(ranks.size()),
                   .trial = key},
                  {},
                  {}};
      writers_[static_cast<std::size_t>(rank)].append(entry);
      trial.add(entry.event, entry.details);
      entry.event.kind = EventKind::completed;
      entry.samples = samples;
      if (simulation_.tamper) simulation_.tamper(planned, rank, entry);
      if (entry.event.kind == EventKind::not_run) continue;
      writers_[static_cast<std::size_t>(rank)].append(entry);
      trial.add(entry.event, entry.details);
      for (const Sample& sample : entry.samples) trial.add(sample, planned);
    }
  }

  const Simulation& simulation_;
  RecordedRun recorded_;
  Layout layout_;
  File file_;
  std::vector<RankWriter> writers_;
};

}  // namespace

std::vector<ProbeReport> simulated_sightings(const Shape& shape, int rails) {
  std::vector<ProbeReport> sightings;
  for (int node = 0; node < shape.nodes; ++node) {
    const ProbeReport sighting{node * shape.gpus_per_node, "0-7",
                               simulated_host(node, shape.gpus_per_node, rails), ""};
    sightings.insert(sightings.end(), static_cast<std::size_t>(shape.gpus_per_node), sighting);
  }
  return sightings;
}

Cluster simulated_cluster(const Shape& shape, int rails) {
  return check_launch(simulated_sightings(shape, rails), {});
}

Sweep sweep_of(const std::string& flags) {
  Sweep sweep;
  CommandLine("test", {}, sweep.options(), split(flags, " ")).apply(sweep.options());
  return sweep;
}

Manifest simulated_manifest(const Cluster& cluster, const std::string& flags) {
  return {.program = "nccl_matrix",
          .version = "simulated",
          .command = "SIMULATED nccl_matrix " + flags,
          .cluster = cluster,
          .plan = plan_matrix(sweep_of(flags), cluster)};
}

std::size_t simulate_run(const Path& path, const Manifest& manifest, const Simulation& simulation) {
  return SimulatedJob(path, manifest, simulation).run();
}

}  // namespace shakedown
