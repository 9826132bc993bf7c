#include "analysis/import/readings/readings.h"

#include "lib/core/units.h"

namespace shakedown {

const std::vector<OutputFormat>& output_formats() {
  static const std::vector<OutputFormat> formats{
      {"dmesg",
       "The kernel's log, also from `journalctl` or syslog: Xids, SXids, machine checks and lost links",
       {" kernel: ", "NVRM: ", "] Linux version ", "] mlx5_core ", "Xid (PCI", "[Hardware Error]", "EDAC ",
        "[    0.", ",-;", "kern  :", "Kernel panic"},
       read_kernel_log},
      {"nvidia-smi",
       "The plain table: ECC errors, temperatures and power limits",
       {"NVIDIA-SMI ", "infoROM is", "device handle for", "initialize NVML"},
       read_smi_table},
      {"nvidia-smi",
       "`-q` and `-q -x`: also row remaps, PCIe links and slowdowns",
       {"NVSMI LOG", "<gpu id=", "GPU 0000"},
       read_smi_query},
      {"nvidia-smi",
       "`nvlink -s`, `nvlink -e` and `topo -m`: inactive links, and their errors",
       {" Link ", "inActive", "CPU Affinity"},
       read_smi_nvlinks},
      {"ibstat",
       "The state and rate of each port, also from `ibstatus`",
       {"CA '", "Infiniband device '"},
       read_ibstat},
      {"perfquery",
       "A port's error counters",
       {"# Port counters", "# Port extended counters"},
       read_perfquery},
      {"mlxlink",
       "A link's state, error rates and module, as text or JSON",
       {"Operational Info"},
       read_mlxlink},
      {"gpu-burn",
       "Its verdict, and each GPU's rate and temperature",
       {"proc'd:", "Burning for ", "Tested "},
       read_gpu_burn},
      {"dcgmi health", "Warnings and failures", {"Overall Health"}, read_dcgm_health},
      {"nvbandwidth",
       "Each GPU's slowest figure in each test",
       {"nvbandwidth Version", "_memcpy_"},
       read_nvbandwidth},
      {"fio",
       "Bandwidth, IOPS and I/O errors, as text or JSON",
       {"\"fio version\"", "(groupid=", "fio: "},
       read_fio},
      {"OSU and IMB",
       "The best bandwidth, and the latency at the smallest size",
       {"# OSU ", "# Benchmarking "},
       read_mpi_benchmarks},
      {"HPL", "TFLOPS, and the check of the residual", {"||Ax-b||", "HPLinpack"}, read_hpl},
  };
  return formats;
}

Group& OutputReader::add(const Test& test, const std::string& part, double value, const std::string& variant,
                         const std::string& label) {
  auto found = std::ranges::find(run.measurements, CaseKey{test, {}, variant, "", label}, &Measurement::key);
  if (found == run.measurements.end())
    found = run.measurements.insert(found, {.test = test, .variant = variant, .label = label});
  Group& group = found->groups.emplace_back(Group{.points = {{.value = value}}});
  if (!part.empty()) group.endpoints = {part};
  if (const auto number = to_unsigned(after(part, "GPU ")); number && *number < 1024)
    group.gpus = {static_cast<int>(*number)};
  if (!std::isfinite(value) || value < 0) group.worsen(Health::unreliable, tr("the reading is not valid"));
  return group;
}

void OutputReader::add_fault(const Test& test, const std::string& part, const Message& what,
                             std::optional<Action> remedy) {
  constexpr double most_named = 4;
  const auto goes_on = [&](const Measurement& measurement) {
    const Group& last = measurement.groups.back();
    return measurement.test == test && join(last.endpoints) == part && last.points[0].value > 0;
  };
  const auto same = std::ranges::find_if(run.measurements, goes_on);
  Group& group = same != run.measurements.end() ? same->groups.back() : add(test, part, 0);
  if (++group.points[0].value <= most_named && group.note != what)
    group.note = group.note.empty() ? what : tr("{}; {}", group.note, what);
  group.remedy = std::max(group.remedy.value_or(Action::accept), remedy.value_or(test->remedy));
}

void OutputReader::add_no_faults(const Tests& tests) {
  for (const Test& test : tests)
    if (std::ranges::count(run.measurements, test, &Measurement::test) == 0) add(test, "", 0);
}

void OutputReader::add_doubt(const Test& test, const std::string& part, const Message& what) {
  add(test, part, 0).doubt = what;
}

void OutputReader::add_port_errors(const std::string& port, double errors, double times_down) {
  // A port goes down at each reboot of its host or its switch.
  constexpr double explained_by_reboots = 3;
  if (errors > Test("link_errors")->most) {
    add_doubt("link_errors", port,
              tr("it has counted {:g} errors since its counters were cleared. Clear them, load the link, and "
                 "read them again",
                 errors));
  } else if (errors >= 0) {
    add("link_errors", port, errors);
  }
  if (times_down > explained_by_reboots) {
    add_doubt("link_flaps", port,
              tr("its link has gone down {:g} times, which is more than reboots explain", times_down));
  } else if (times_down >= 0) {
    add("link_flaps", port, 0);
  }
}

std::string short_pci_address(std::string_view address) {
  const std::string whole = lower(address.substr(0, address.find('.')));
  constexpr std::size_t length = std::string_view("0000:9a:00").size();
  return whole.substr(whole.size() - std::min(whole.size(), length));
}

std::string gpu_part(std::string_view number_or_address) {
  return "GPU " + short_pci_address(number_or_address);
}

}  // namespace shakedown
