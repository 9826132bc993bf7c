#include "lib/model/host_metrics.h"

namespace shakedown {
namespace {

Metric warning_above(double level, Metric metric) {
  metric.warns_above = level;
  return metric;
}

Metric tuning_matter(std::string name, std::string next_step) {
  return warning_above(0, {std::move(name),
                           "",
                           BetterDirection::less,
                           {stored_text("a setting"), std::move(next_step)},
                           Action::configure});
}

std::vector<Metric> metrics_of_the_host() {
  using enum BetterDirection;
  const Advice module{stored_text("a failing memory module"), stored_text("Have the memory module replaced")};
  const Advice modules{
      stored_text("a memory module that is missing, slower than the others, or switched off by the BIOS"),
      stored_text("Compare dmidecode --type 17 with a good host's")};
  const Advice log{stored_text("a fault that the driver or the kernel has recorded"),
                   stored_text("Read the kernel's log on that host, and send it to the vendor")};
  const Advice slot{
      stored_text("a badly seated card, riser or PCIe cable"),
      stored_text("Read lspci -vv for that address, and have the card or its riser seated again")};
  const Advice drive{stored_text("a worn, failing or missing drive"),
                     stored_text("Read smartctl -x for the drives, and have the bad one replaced")};
  return {
      {"host", "", none, log},
      {"host_memory", "GiB", more, modules},
      {"dram_bandwidth", "GB/s", more, modules},
      {"dram_remote_bandwidth", "GB/s", more, modules},
      {"dram_latency", "ns", less, modules},
      {"dram_remote_latency", "ns", less, modules},
      {"dram_wrong_values", "", none, module},
      {.name = "dram_uncorrected", .sense = none, .advice = module, .needs_load = true},
      warning_above(
          100, {"dram_corrected",
                "",
                less,
                {module.cause, stored_text("Have the memory module replaced if the count keeps rising")}}),
      {.name = "machine_checks", .sense = none, .advice = log, .needs_load = true},
      warning_above(10, {"machine_checks_corrected", "", less, log}),
      {"pcie_link_faults", "", none, slot},
      warning_above(0, {"pcie_link_warnings", "", less, slot}),
      warning_above(0, {"pcie_fatal_errors", "", less, slot}),
      {.name = "pcie_fatal_errors_rise", .sense = none, .advice = slot, .needs_load = true},
      {"pcie_errors", "", less, slot},
      warning_above(0, {"pcie_errors_rise", "", less, slot}),
      {"drive_count", "", more, drive},
      {"drive_faults", "", none, drive},
      warning_above(80, {"drive_wear", "%", less, {drive.cause, stored_text("Plan to replace the drive")}}),
      tuning_matter(
          "acs_on",
          stored_text("Switch ACS off in the BIOS or with setpci, unless the host runs virtual machines")),
      tuning_matter("iommu_translates", stored_text("Boot with iommu=pt")),
      tuning_matter("governor_saves_power", stored_text("Run cpupower frequency-set -g performance")),
      tuning_matter("numa_balancing_on", stored_text("Run sysctl kernel.numa_balancing=0")),
      tuning_matter("clock_off", stored_text("Check chronyc sources")),
  };
}

std::vector<Metric> metrics_of_the_optics() {
  using enum BetterDirection;
  const Advice fibre{
      stored_text("a dirty or bent fibre, or a failing module at either end"),
      stored_text(
          "Clean both ends of the fibre. If that does not help, replace the cable and then the modules")};
  return {
      {"optics", "", none, fibre},
      {.name = "link_error_rate",
       .sense = less,
       .advice = fibre,
       .most = 1e-12,
       .most_source = "published: the InfiniBand specification's bit error rate"},
      // Every healthy link has raw errors, and corrects them.
      warning_above(1e-5, {"link_raw_error_rate", "", less, fibre}),
      {"module_faults", "", none, fibre},
      warning_above(0, {"module_power_faults", "", less, fibre}),
      warning_above(70, {"module_temperature",
                         "C",
                         less,
                         {stored_text("too little air at the adapter"),
                          stored_text("Check the airflow at the adapter")}}),
  };
}

}  // namespace

std::vector<Metric> host_metrics() {
  std::vector<Metric> all;
  // An item's first metric has its name.
  for (const std::vector<Metric>& item : {metrics_of_the_host(), metrics_of_the_optics()}) {
    for (Metric metric : item) {
      metric.item = item[0].name;
      metric.role = Role::of_the_host;
      // A virtual machine hides most of them, and a user other than root cannot read many.
      metric.optional = metric.name != metric.item;
      all.push_back(std::move(metric));
    }
  }
  return all;
}

}  // namespace shakedown
