#include "bench/node/host/host.h"
#include "lib/cluster/ports.h"
#include "lib/core/fields.h"
#include "lib/core/process/process.h"

namespace shakedown {

void read_cpu_settings(const CheckJob& item) {
  const Path system = item.devices.root / "sys/devices/system";
  Strings governors;
  for (const std::string& policy : list_folder(system / "cpu/cpufreq")) {
    if (const auto governor = read_system_file(system / "cpu/cpufreq" / policy / "scaling_governor"))
      add_once(governors, *governor);
  }
  const bool has_a_governor = !governors.empty();
  std::erase(governors, "performance");
  item.put_gauge("governor_saves_power", has_a_governor ? static_cast<double>(governors.size()) : unknown,
                 stored_text("the CPUs' governor is {}", join(governors)));
  const double balances = number_in_file(item.devices.root / "proc/sys/kernel/numa_balancing");
  item.put_gauge("numa_balancing_on", balances > 0 && std::filesystem::exists(system / "node/node1") ? 1 : 0,
                 stored_text("the kernel moves pages between NUMA nodes, which stalls a job now and then"));
}

void read_clock(const CheckJob& item) {
  constexpr double most_offset_ms = 1;
  // One line, in which the fifth value is the offset in seconds, and the last the state.
  constexpr std::size_t values_in_all = 14;
  const std::string line =
      find_program("chronyc") ? output_of("exec chronyc -c tracking", 10).value_or("") : "";
  if (std::ranges::count(line, ',') != values_in_all - 1) return item.put_gauge("clock_off", unknown);
  if (contains(line, "Not synchronised"))
    return item.put_gauge("clock_off", 1, stored_text("the clock is not synchronised"));
  const double offset_ms = 1000 * std::abs(leading_number(split(line, ",").at(4)));
  item.put_gauge("clock_off", offset_ms > most_offset_ms ? 1 : 0,
                 stored_text("the clock is {} ms off", fmt::format("{:.1f}", offset_ms)));
}

}  // namespace shakedown
