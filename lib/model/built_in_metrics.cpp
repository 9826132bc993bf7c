#include "lib/model/host_metrics.h"
#include "lib/model/metric.h"

namespace shakedown {

namespace {

Advice advice_for_ports() {
  return {stored_text("the port, its cable, its switch port, or the fabric's routing"),
          stored_text("Check both ends with ibstat, then the cable and the switch's log")};
}

/// A test under the item's own name carries a crash or a skip of the item as a whole.
void add_item(Tests& tests, const std::string& item, const Advice& advice, std::vector<Metric> metrics) {
  metrics.insert(metrics.begin(), {item, "", BetterDirection::none});
  for (Metric& metric : metrics) {
    metric.item = item;
    metric.advice = advice;
    tests.emplace_back(std::move(metric));
  }
}

Metric may_be_absent(Metric metric) {
  metric.optional = true;
  return metric;
}

Metric raised_by_load(Metric counter) {
  counter.needs_load = true;
  return may_be_absent(std::move(counter));
}

Metric with_role(Role role, Metric metric) {
  metric.role = role;
  return metric;
}

Metric at_most(double most, std::string source, Metric metric) {
  metric.most = most;
  metric.most_source = std::move(source);
  return metric;
}

/// For a card that does not give its own limit.
Metric never_too_hot(Metric metric) {
  return at_most(95, "derived: above the limit of any data-centre GPU", std::move(metric));
}

void add_readings_at_rest(Tests& tests) {
  using enum BetterDirection;
  // A reset clears the faults that have this remedy, or completes them. If they come back, it is a repair.
  using enum Action;
  const char* by_azure = "published: Azure/azurehpc-health-checks, check_gpu_ecc";
  add_item(tests, "info",
           {stored_text("a missing or different GPU, a badly seated card, or a changed setting"),
            stored_text("Compare nvidia-smi -q with the order, and with a good node")},
           {with_role(Role::gpu_count, {"gpu_count", "", more}),
            with_role(Role::gpu_identity, {"gpu_identity", "", none, {}, configure}),
            {"gpus_unlike", "", none},
            {"gpu_memory", "GiB", more},
            {"pcie_generation", "", more},
            {"pcie_width", "", more},
            {"power_limit", "W", more, {}, configure}});
  add_item(
      tests, "health",
      {stored_text("a fault that the driver has recorded, or a setting"),
       stored_text(
           "Read nvidia-smi -q and the kernel log, and send nvidia-bug-report.sh's output to the vendor")},
      {may_be_absent({"ecc_disabled", "", none, {}, configure}),
       may_be_absent({"ecc_uncorrected", "", none, {}, reboot}),
       at_most(20e6, by_azure, may_be_absent({"ecc_corrected", "", less})),
       raised_by_load({"ecc_corrected_rise", "", less}),
       at_most(20e6, by_azure, may_be_absent({"ecc_corrected_ever", "", less})),
       at_most(10e3, by_azure, may_be_absent({"ecc_corrected_sram", "", less})),
       may_be_absent({"remap_faults", "", none, {}, reboot}),
       at_most(8, "derived: NVIDIA's row remapper gives up at 8 rows of one bank",
               may_be_absent({"remapped_rows", "", less})),
       may_be_absent({"ecc_uncorrected_ever", "", less}),
       may_be_absent({"sram_threshold", "", none}),
       may_be_absent({"repair_pending", "", none, {}, reboot}),
       may_be_absent({"recovery_action", "", none, {}, reboot}),
       may_be_absent({"pcie_replays", "", less}),
       raised_by_load({"pcie_replays_rise", "", less}),
       never_too_hot({"temperature", "C", less}),
       never_too_hot(may_be_absent({"memory_temperature", "C", less})),
       {"throttled", "", none},
       may_be_absent({"persistence_off", "", less, {}, configure}),
       may_be_absent({"mig_enabled", "", none, {}, configure}),
       {"other_processes", "", none, {}, configure},
       raised_by_load({"xid_events", "", none, {}, reboot}),
       may_be_absent({"xid_logged", "", none, {}, reboot}),
       may_be_absent({"xid_warnings", "", less}),
       with_role(Role::of_the_host, may_be_absent({"sxid_logged", "", none, {}, reboot})),
       with_role(Role::of_the_host, may_be_absent({"sxid_warnings", "", less}))});
}

void add_readings_under_load(Tests& tests) {
  using enum BetterDirection;
  add_item(tests, "memory",
           {stored_text("throttled or faulty memory, a degraded PCIe link, or a far NUMA node"),
            stored_text("Check the memory clock, the PCIe link and the IOMMU mode")},
           {{"hbm_read", "GB/s", more},
            {"hbm_write", "GB/s", more},
            {"hbm_copy", "GB/s", more},
            {"host_to_device", "GB/s", more},
            {"device_to_host", "GB/s", more},
            {"host_both_ways", "GB/s", more},
            {"transfer_errors", "", none},
            {"pattern_errors", "", none},
            {"pattern_coverage", "%", coverage}});
  add_item(tests, "nvlink",
           {stored_text("an inactive NVLink, the fabric manager, or a throttled GPU"),
            stored_text("Check nvidia-smi nvlink --status and the throttle reasons")},
           {{"nvlink_active", "", more},
            may_be_absent({"nvlink_speed", "GB/s", more}),
            raised_by_load({"nvlink_errors", "", none}),
            may_be_absent({"nvlink_recoveries", "", less}),
            may_be_absent({"nvlink_replays", "", less}),
            raised_by_load({"nvlink_replays_rise", "", less}),
            may_be_absent({"nvlink_crc_errors", "", less}),
            raised_by_load({"nvlink_crc_errors_rise", "", less}),
            may_be_absent({"nvlink_symbol_errors", "", less}),
            raised_by_load({"nvlink_symbol_errors_rise", "", none}),
            may_be_absent({"nvlink_effective_errors", "", less}),
            raised_by_load({"nvlink_effective_errors_rise", "", none}),
            at_most(1e-12, "published: DCGM's health watch", may_be_absent({"nvlink_error_rate", "", less})),
            at_most(15e-238, "published: DCGM's health watch, for which this much means none",
                    may_be_absent({"nvlink_symbol_error_rate", "", less})),
            may_be_absent({"fabric_faults", "", none, {}, Action::configure}),
            may_be_absent({"fabric_health", "", none}),
            with_role(Role::of_the_host, may_be_absent({"imex_faults", "", none, {}, Action::configure})),
            {"peer_bandwidth", "GB/s", more},
            {"peer_errors", "", none}});
  add_item(tests, "dcgm",
           {stored_text("what DCGM's message names"),
            stored_text("Read dcgmi's whole output; node_check keeps it in the evidence folder")},
           {{"dcgm_level", "", coverage}});
  std::vector<Metric> products;
  for (const std::string& type : gemm_types()) {
    for (const char* ending : {"_burst", ""})
      products.push_back(may_be_absent({"gemm_" + type + ending, type == "int8" ? "TOPS" : "TFLOPS", more}));
  }
  products.insert(products.end(), {{"gemm_errors", "", none}, {"gemm_spread", "%", less}});
  add_item(tests, "compute",
           {stored_text("a clock held down by power or heat, or a limit above what the card sustains"),
            stored_text("Compare the clock and the power with a good node's")},
           products);
  add_item(tests, "nccl", {}, {});
  add_item(tests, "stress",
           {stored_text("cooling, power delivery, or a limit that healthy cards miss too"),
            stored_text("Read the time series, and check the airflow and the power supplies")},
           {{"stress_duration", "s", coverage},
            {"stress_errors", "", none},
            with_role(Role::sustained_rate, {"stress_tflops", "TFLOPS", more}),
            never_too_hot({"stress_temperature", "C", less}),
            never_too_hot(may_be_absent({"stress_memory_temperature", "C", less})),
            {"stress_temperature_spread", "C", less},
            {"stress_power_cap", "%", less, {}, Action::configure},
            at_most(1, "derived: a passing slowdown costs no speed", {"stress_throttled", "%", less})});
  add_item(tests, "rdma", advice_for_ports(),
           {with_role(Role::rail_count, {"rail_count", "", more}),
            with_role(Role::rail_rate, {"rail_rate", "Gb/s", more}),
            {"port_rate", "Gb/s", more},
            with_role(Role::link_health, at_most(10, "derived: healthy links show none",
                                                 may_be_absent({"link_errors", "", less}))),
            with_role(Role::link_health, may_be_absent({"link_flaps", "", none})),
            with_role(Role::link_health, may_be_absent({"bond_members_down", "", none}))});
  add_item(
      tests, "training",
      {stored_text("a slow GPU or NVLink, or other work on the host"),
       stored_text("Run train_scaling parallel, which names a slow GPU")},
      {{"training_tflops", "TFLOPS", more}, {"training_jitter", "%", less}, {"training_faults", "", none}});
}

void add_corruption(Tests& tests) {
  using enum BetterDirection;
  add_item(tests, "corruption",
           {stored_text("a GPU that computes wrongly, which its error counters do not show"),
            stored_text("Take the GPU out of service, and send the vendor the results file and "
                        "nvidia-bug-report.sh's output")},
           {{"corruption_duration", "s", coverage},
            {"corruption_errors", "", none},
            may_be_absent({"corruption_vote", "", none})});
}

/// What only other tools' output shows.
void add_other_readings(Tests& tests) {
  using enum BetterDirection;
  const Advice host{stored_text("a fault that the driver or the kernel has recorded"),
                    stored_text("Read the kernel's log on that host, and send it to the vendor")};
  const Advice speed{stored_text("a slow host or link, or the benchmark's settings"),
                     stored_text("Run node_check and nccl_matrix on those hosts")};
  for (Metric metric : std::vector<Metric>{{"driver_faults", "", none, host, Action::reboot},
                                           {"adapter_faults", "", none, advice_for_ports(), Action::reboot},
                                           {"ports_down", "", none, advice_for_ports()},
                                           {"nvbandwidth", "GB/s", more, speed},
                                           {"mpi_bandwidth", "GB/s", more, speed, Action::retest},
                                           {"mpi_latency", "us", less, speed, Action::retest},
                                           {"mpi_errors", "", none, speed, Action::retest},
                                           {"hpl_tflops", "TFLOPS", more, speed, Action::retest},
                                           {"hpl_errors", "", none, speed, Action::retest}})
    tests.emplace_back(std::move(metric));
}

Tests make_built_in_tests() {
  Tests tests;
  const auto add = [&](Scope scope, Role role, Metric metric) {
    metric.scope = scope;
    tests.emplace_back(with_role(role, std::move(metric)));
  };
  for (const CollectiveTraits& traits : collectives())
    add(Scope::collective, Role::plain, {traits.name.value, "GB/s", BetterDirection::more});
  add(Scope::rdma, Role::reach, {"ib_reach", "", BetterDirection::none, advice_for_ports()});
  for (const auto& [verb, role] : {std::pair{"write", Role::rdma_write},
                                   {"read", Role::rdma_read},
                                   {"send", Role::rdma_send},
                                   {"atomic", Role::plain}}) {
    add(Scope::rdma, role,
        {fmt::format("ib_{}_bw", verb), "GB/s", BetterDirection::more, advice_for_ports()});
    add(Scope::rdma, role, {fmt::format("ib_{}_lat", verb), "us", BetterDirection::less, advice_for_ports()});
  }
  const Advice smaller{stored_text("too little memory for this configuration, or a fault in the program"),
                       stored_text("Read the message, and try fewer processes or a smaller batch")};
  add(Scope::training, Role::concurrency, {"concurrency", "it/s", BetterDirection::more, smaller});
  add(Scope::training, Role::batch, {"batch", "samples/s", BetterDirection::more, smaller});
  add(Scope::training, Role::parallel, {"parallel", "samples/s", BetterDirection::more, smaller});
  add(Scope::training, Role::plain,
      {"layer_traffic",
       "ms",
       BetterDirection::less,
       {stored_text("a fault that shows only when several communicators are at work"),
        stored_text("See whether each pattern passed alone, and run nccl_matrix --locate")}});
  add_readings_at_rest(tests);
  add_readings_under_load(tests);
  for (const Metric& metric : host_metrics()) tests.emplace_back(metric);
  add_corruption(tests);
  add_other_readings(tests);
  return tests;
}

}  // namespace

const Tests& built_in_tests() {
  static const Tests tests = make_built_in_tests();
  return tests;
}

const Strings& node_items() {
  static const Strings items{"info",   "health", "memory",   "nvlink", "dcgm",   "compute",   "nccl",
                             "stress", "rdma",   "training", "host",   "optics", "corruption"};
  return items;
}

Strings gpu_suite_items() { return {node_items().begin(), std::ranges::find(node_items(), "host")}; }

const Strings& gemm_types() {
  static const Strings types{"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "fp4", "int8"};
  return types;
}

}  // namespace shakedown
