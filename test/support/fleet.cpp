#include "test/support/fleet.h"

#include <fmt/format.h>

#include "bench/node/node.h"
#include "bench/rdma/rdma.h"
#include "lib/model/collective.h"
#include "lib/model/dcgm.h"
#include "lib/model/metric.h"
#include "test/support/scratch.h"

namespace shakedown {

namespace {

/// Builds what one rank records of one case.
class Replay {
 public:
  Replay(const Cluster& cluster, const Case& planned, const std::vector<int>& ranks, int rank,
         const Departures& departures, Entry& entry)
      : planned_(planned),
        departures_(departures),
        entry_(entry),
        position_(static_cast<int>(std::find(ranks.begin(), ranks.end(), rank) - ranks.begin())),
        gpus_(cluster.ranks_per_host()) {
    const auto placed = [&](int of) { return cluster.ranks[static_cast<std::size_t>(of)]; };
    place_ = {planned.test, placed(rank).host, placed(rank).gpu,
              placed(position_ == 0 ? ranks.back() : ranks.front()).host};
  }

  void run() {
    if (Test(planned_.test).is(Scope::rdma)) {
      replay_flows();
    } else if (planned_.readings) {
      replay_item();
    } else {
      return replay_collective();
    }
    notes_.data["xids"] = Json::array();
    entry_.details = {{"readings", entry_.samples.size()}, {"notes", notes_}};
  }

 private:
  [[nodiscard]] double figure(double healthy) const { return departures_(place_, healthy); }

  void put(const std::string& series, double value, Sample sample = {}) {
    sample.status = SampleStatus::correct;
    sample.series = static_cast<std::uint16_t>(
        std::find(planned_.series.begin(), planned_.series.end(), series) - planned_.series.begin());
    sample.point = static_cast<std::uint32_t>(entry_.samples.size());
    sample.value = value;
    entry_.samples.push_back(sample);
  }

  void replay_collective() {
    for (Sample& sample : entry_.samples) {
      place_.bytes = sample.bytes;
      const auto bytes = static_cast<double>(sample.bytes);
      const double busbw = figure((planned_.test == "allreduce" ? 478 : 365) * bytes / (bytes + 8e6));
      sample.time_us = bytes * parse_collective(planned_.test).bus_factor(gpus_) / busbw / 1e3;
    }
  }

  void replay_flows() {
    const auto settings = planned_.parameters.get<RdmaCase>();
    for (std::size_t flow = 0;
         flow < settings.flows.size() && (position_ == settings.initiator || settings.both_ways()); ++flow) {
      place_.device = settings.flows[flow].first_rail;
      const double value = figure(healthy_figure(planned_.test));
      if (std::isnan(value)) {
        notes_.faults[std::to_string(flow)] = "nothing arrived for 5 s";
      } else {
        put("mean", value,
            {.bytes = settings.sizes[0],
             .iterations = 1000,
             .spread = 0.004,
             .device = static_cast<std::int32_t>(flow)});
      }
    }
  }

  void replay_item() {
    if (planned_.test == "stress") replay_trace();
    for (const std::string& series : planned_.series) {
      place_.name = series;
      if (!Test(series).is(Scope::node)) continue;
      if (series.starts_with("gemm_fp4")) {
        notes_.data["unsupported"].push_back(series);
      } else if (!series.starts_with("peer_")) {
        put(series, figure(healthy_figure(series)));
      }
      for (int from = 0; series.starts_with("peer_") && from < gpus_; ++from) {
        place_.device = from;
        put(series, figure(healthy_figure(series)), {.device = from, .peer = (from + 1) % gpus_});
      }
    }
    if (planned_.test == "stress") notes_.about["stress_power_cap"] = "sw_power_cap";
    if (planned_.test == "corruption") {
      place_.name = "corruption_vote";
      const char* hashes = figure(0) > 0 ? "product fp32=1" : "product fp32=0";
      notes_.data["corruption_vote"] = {{"kind", "simulated"}, {"hashes", hashes}};
    }
    if (planned_.test == "info") notes_.data["gpu_identity"] = recorded_card().at("identity");
    for (int gpu = 0; planned_.test == "dcgm" && gpu < gpus_; ++gpu) {
      notes_.data["dcgm_results"].push_back(DcgmResult{"Hardware", "memory", gpu, DcgmStatus::pass});
    }
  }

  void replay_trace() {
    constexpr int ticks = 30;
    const double duration_s = planned_.parameters.at("stress_s");
    place_.name = "stress_temperature";
    const double hottest_c = figure(healthy_figure(place_.name));
    place_.name = "stress_tflops";
    const double tflops = figure(healthy_figure(place_.name));
    for (int tick = 0; tick < ticks; ++tick) {
      const double cool = std::exp(-tick / 4.0);
      const Sample when{.unix_time = duration_s * tick / ticks};
      put("tflops", tflops * (1 + 0.03 * cool), when);
      put("temperature_c", hottest_c - 25 * cool, when);
      put("power_w", 698, when);
      put("sm_clock_mhz", 2.2 * tflops * (1 + 0.03 * cool), when);
    }
  }

  const Case& planned_;
  const Departures& departures_;
  Entry& entry_;
  int position_;
  int gpus_;
  FigurePlace place_;
  Notes notes_;
};

Plan plan_with(const Program& program, const std::string& flags, const Cluster& cluster) {
  CommandLine("test", {}, program.options, split(flags, " ")).apply(program.options);
  return program.plan(cluster);
}

void replay(const Path& path, const Manifest& manifest, const Departures& departures,
            const std::function<void(const Case&, int rank, Entry&)>& tamper) {
  std::size_t crowd = 1;
  const Departures in_a_crowd = [&](FigurePlace place, double healthy) {
    place.crowd = crowd;
    return departures ? departures(place, healthy) : healthy;
  };
  std::vector<int> group;
  const auto note_group = [&](const Case&, const std::vector<int>& ranks) {
    group = ranks;
    return 1.0;
  };
  simulate_run(path, manifest,
               {note_group,
                [&](const Case& planned, int rank, Entry& entry) {
                  Replay(manifest.cluster, planned, group, rank, in_a_crowd, entry).run();
                  if (tamper) tamper(planned, rank, entry);
                },
                [&](std::size_t groups) { crowd = groups; }});
}

}  // namespace

void simulate_node_check(const Path& path, const Cluster& cluster, const std::string& flags,
                         const Departures& departures,
                         const std::function<void(const Case&, int rank, Entry&)>& tamper) {
  replay(path,
         {.program = "node_check",
          .command = "SIMULATED node_check " + flags,
          .cluster = cluster,
          .plan = plan_with(node_program(), flags, cluster)},
         departures, tamper);
}

void simulate_rdma_matrix(const Path& path, const Cluster& cluster, const std::string& flags,
                          const Departures& departures,
                          const std::function<void(const Case&, int rank, Entry&)>& tamper) {
  replay(path,
         {.program = "rdma_matrix",
          .command = "SIMULATED rdma_matrix " + flags,
          .cluster = cluster,
          .plan = plan_with(rdma_program(), flags, cluster)},
         departures, tamper);
}

Cluster reference_cluster() {
  Cluster cluster = simulated_cluster({2, 8}, 4);
  for (Host& host : cluster.hosts) {
    host.name = host.machine = &host == cluster.hosts.data() ? "0012" : "0016";
    host.ports.clear();
    for (const double rate : {400, 400, 25, 0, 100, 100, 400, 400, 25, 0}) {
      host.ports.push_back({fmt::format("mlx5_{}", host.ports.size()), 1, rate > 0 ? "ACTIVE" : "DOWN",
                            rate > 0 ? "LinkUp" : "Disabled", rate == 25 ? "Ethernet" : "InfiniBand", rate});
    }
  }
  return cluster;
}

double as_in_the_reference(const FigurePlace& place, double healthy) {
  if (place.name.starts_with("gemm_") && place.name != "gemm_errors") {
    return healthy * (1 - 0.006 * place.device);
  }
  if (place.name == "stress_temperature") return 66 + 1.5 * ((place.device * 5 + place.host) % 8);

  if (!place.name.ends_with("_bw")) return healthy;
  if (place.device == 2 || place.device == 8) return 3;
  if (place.device == 4 || place.device == 5) return 12.2;
  return place.name == "ib_read_bw" ? 44.36 : healthy;
}

}  // namespace shakedown
