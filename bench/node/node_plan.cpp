#include "bench/node/node_plan.h"

#include "bench/collectives/matrix_plan.h"
#include "bench/rdma/rdma_plan.h"
#include "bench/training/train_plan.h"
#include "lib/core/error.h"
#include "lib/model/metric.h"

namespace shakedown {

namespace {

class NodePlanner {
 public:
  NodePlanner(const NodeSweep& sweep, const Cluster& cluster) : sweep_(sweep), cluster_(cluster) {
    for (const Host& host : cluster.hosts) {
      most_gpus_ = std::max(most_gpus_, static_cast<int>(host.gpus.size()));
    }
    gpus_ = std::min(most_gpus_, cluster.ranks_per_host());
  }

  Plan build() {
    plan_.backend = "cuda";
    plan_.tilings = {{cluster_.slots_for(std::max(gpus_, 1)), tile_hosts(cluster_.host_count(), 1)},
                     {{0}, tile_hosts(cluster_.host_count(), 1)}};
    if (gpus_ < most_gpus_) {
      plan_.omissions.push_back(fmt::format(
          "only {} of the {} GPUs of each host are tested; start one rank per GPU", gpus_, most_gpus_));
    }
    // What takes longest comes last, and the sensors are read again once the load has had its effect.
    for (const std::string item :
         {"info", "health", "memory", "nvlink", "compute", "nccl", "rdma", "training", "stress", "dcgm"}) {
      if (wanted(item)) add_item(item);
    }
    if (plan_.cases.empty()) throw Error("--only and --skip leave no item");
    if (wanted("health") && gpus_ > 0 && plan_.cases.back().item != "health") {
      add("health", "health", "afterwards", 1, health_series());
    }
    return plan_;
  }

 private:
  [[nodiscard]] bool wanted(const std::string& item) const {
    return (sweep_.only.empty() || has(sweep_.only, item)) && !has(sweep_.skip, item);
  }

  static Strings health_series() {
    return {"ecc_disabled",    "ecc_uncorrected", "ecc_corrected",   "remap_faults",
            "remapped_rows",   "pcie_replays",    "temperature",     "throttled",
            "persistence_off", "mig_enabled",     "other_processes", "xid_logged"};
  }

  void add_item(const std::string& item) {
    if (item == "rdma") return add_rdma();
    if (gpus_ == 0) return skip(item, "there is no GPU: " + cluster_.hosts[0].gpu_problem());
    if (gpus_ == 1 && (item == "nvlink" || item == "nccl")) {
      return skip(item, "it needs two GPUs, and there is one");
    }
    if (item == "info") {
      add(item, "info", "", 1, {"gpu_identity", "gpu_memory", "power_limit"});
      add(item, "pcie", "", 2, {"pcie_generation", "pcie_width"});
    } else if (item == "health") {
      add(item, "health", "", 1, health_series());
    } else if (item == "memory") {
      add(item, "memory", "", 4, {"hbm_read", "hbm_write", "hbm_copy", "pattern_errors", "pattern_coverage"});
      add(item, "transfers", "", 1.0 * gpus_,
          {"host_to_device", "device_to_host", "host_both_ways", "transfer_errors"});
    } else if (item == "nvlink") {
      add_nvlink();
    } else if (item == "compute") {
      add_compute();
    } else if (item == "nccl") {
      borrow(item, plan_matrix({.nodes = {1},
                                .gpus = {gpus_},
                                .pxn = {true},
                                .min_bytes = mib,
                                .max_bytes = 2 * gib,
                                .factor = sweep_.nccl_factor},
                               cluster_));
    } else if (item == "training") {
      borrow(item, plan_training({.modes = {"parallel"},
                                  .duration_s = sweep_.training_s,
                                  .nodes = {1},
                                  .gpus = {gpus_},
                                  .hosts_may_lack_gpus = true},
                                 cluster_));
    } else if (item == "stress") {
      add_stress();
    } else {
      add_dcgm();
    }
  }

  /// An item has its own variant, and so its own workers: none inherits a context or a fault from the one
  /// before.
  Case& add(const std::string& item, const std::string& test, const std::string& label, double estimate_s,
            Strings series) {
    if (std::none_of(plan_.variants.begin(), plan_.variants.end(),
                     [&](const Variant& known) { return known.name == item; })) {
      plan_.variants.push_back({item, {}});
    }
    Case& planned = plan_.cases.emplace_back();
    planned = {.test = test,
               .nodes = 1,
               .gpus_per_node = std::max(gpus_, 1),
               .variant = item,
               .series = std::move(series)};
    planned.points = planned.series.size();
    planned.readings = true;
    planned.text_bytes = 2 * kib + 250 * planned.series.size();
    planned.label = label;
    planned.item = item;
    planned.parameters = sweep_.settings;
    planned.estimate_s = estimate_s;
    return planned;
  }

  static void give_to_first_rank(Case& planned) {
    planned.gpus_per_node = 1;
    planned.tiling = 1;
  }

  void skip(const std::string& item, const std::string& reason) {
    add(item, item, "", 0, {}).skip_reason = reason;
  }

  void borrow(const std::string& item, Plan plan) {
    for (Case& planned : plan.cases) planned.item = item;
    plan_.append(std::move(plan));
  }

  void add_rdma() {
    const auto has_ports = [](const Host& host) { return !host.ports.empty(); };
    if (std::none_of(cluster_.hosts.begin(), cluster_.hosts.end(), has_ports)) {
      return skip("rdma", "there is no RDMA device");
    }
    try {
      borrow("rdma", plan_rdma({.tests = {"ib_write_bw", "ib_read_bw", "ib_write_lat", "ib_read_lat"},
                                .patterns = {"loopback"},
                                .side_ports = true,
                                .duration_s = sweep_.rdma_s,
                                .iterations = 1000},
                               cluster_));
    } catch (const Error& error) {
      skip("rdma", error.what());
    }
  }

  void add_nvlink() {
    Case& peers = add("nvlink", "peers", "", 1.0 * gpus_, {"peer_bandwidth", "peer_errors"});
    give_to_first_rank(peers);
    peers.points = 2 * static_cast<std::size_t>(most_gpus_) * static_cast<std::size_t>(most_gpus_);
    // After the traffic, so that its errors are counted.
    add("nvlink", "nvlink", "", 1,
        {"nvlink_active", "nvlink_speed", "nvlink_errors", "nvlink_replays", "nvlink_crc_errors",
         "fabric_faults"});
  }

  void add_compute() {
    Strings series{"gemm_errors"};
    for (const std::string& type : gemm_types()) {
      series.insert(series.end(), {"gemm_" + type + "_burst", "gemm_" + type});
    }
    add("compute", "compute", "", 7 * (1.7 * sweep_.settings.gemm_s + 1.5), series).points +=
        gemm_types().size();
  }

  void add_stress() {
    Case& stress = add("stress", "stress", "", sweep_.settings.stress_s + 3,
                       {"stress_duration", "stress_errors", "stress_tflops", "stress_temperature",
                        "stress_power_cap", "stress_throttled", "temperature_c", "power_w", "sm_clock_mhz",
                        "tflops", "power_cap_percent", "throttled_percent"});
    stress.points += 7 * (max_stress_ticks + 1);
    stress.fixed_s = sweep_.settings.stress_s;
  }

  void add_dcgm() {
    constexpr std::array<double, 4> usual_s{10, 150, 900, 3000};
    Case& dcgm = add("dcgm", "dcgm", "", usual_s.at(static_cast<std::size_t>(sweep_.settings.dcgm_level - 1)),
                     {"dcgm_level"});
    give_to_first_rank(dcgm);
    dcgm.text_bytes = 16 * kib + 4 * kib * static_cast<std::size_t>(most_gpus_);
    dcgm.fixed_s = sweep_.settings.dcgm_timeout_s;
  }

  const NodeSweep& sweep_;
  const Cluster& cluster_;
  int most_gpus_ = 0;
  /// Those of a host that have a rank.
  int gpus_ = 0;
  Plan plan_;
};

}  // namespace

Options NodeSweep::options() {
  using Text = const std::string&;
  const auto seconds = [](double& setting) {
    return [&setting](Text text) { setting = std::min(parse_positive(text), 1e6); };
  };
  return {
      {"--only", "A,B", "Any of " + join(node_items()) + " (all)",
       [this](Text text) { only = some_of("item", text, node_items()); }},
      {"--skip", "A,B", "Items to leave out",
       [this](Text text) { skip = some_of("item", text, node_items()); }},
      {"--stress-duration", "SECONDS", "(1800)", seconds(settings.stress_s)},
      {"--gemm-duration", "SECONDS", "For each type's sustained rate (3)", seconds(settings.gemm_s)},
      {"--gemm-size", "N",
       "The side of the matrices, a multiple of 128 (8192). The built-in limits are for the default",
       [this](Text text) {
         settings.gemm_size = parse_integer(text, 128, 32768);
         if (settings.gemm_size % 128 != 0) throw Error("{} is not a multiple of 128", text);
       }},
      {"--pattern-percent", "N", "How much of the free memory the pattern test covers (95)",
       [this](Text text) { settings.pattern_share = parse_integer(text, 1, 99) / 100.0; }},
      {"--dcgm-level", "1-4", "For dcgmi diag -r (3)",
       [this](Text text) { settings.dcgm_level = parse_integer(text, 1, 4); }},
      {"--dcgm-timeout", "SECONDS", "(3600)", seconds(settings.dcgm_timeout_s)},
      {"--training-duration", "SECONDS", "(10)", seconds(training_s)},
      {"--rdma-duration", "SECONDS", "For each bandwidth on each port (1)", seconds(rdma_s)},
      {"--nccl-stepfactor", "2|2048", "Every size from 1 MiB to 2 GiB, or only those two (2)",
       [this](Text text) {
         nccl_factor = one_of("factor", text, {"2", "2048"}) == "2" ? 2 : 2048;
       }},
  };
}

Plan plan_node_check(const NodeSweep& sweep, const Cluster& cluster) {
  return NodePlanner(sweep, cluster).build();
}

}  // namespace shakedown
