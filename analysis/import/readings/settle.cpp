#include "analysis/import/host_names.h"
#include "analysis/import/readings/readings.h"
#include "analysis/model/host_index.h"
#include "lib/core/host_list.h"

namespace shakedown {
namespace {

using HostSet = std::set<std::string>;

std::string without_number(const std::string& host) {
  return host.substr(0, host.find_first_of("0123456789"));
}

/// Finds the host that a file or one of its folders is named after.
class PathHosts {
 public:
  explicit PathHosts(const HostSet& known) {
    for (const std::string& host : known) {
      by_short_name_[host.substr(0, host.find('.'))] = host;
      stems_.insert(without_number(host));
    }
  }

  /// Empty unless the nearest name that has any has exactly one. A host that no other input names must look
  /// like those that they do.
  [[nodiscard]] std::string find(const Path& path) const {
    for (Path rest = path; rest.has_relative_path(); rest = rest.parent_path()) {
      const std::string name = rest.filename();
      HostSet found;
      for (const std::string& piece : pieces_of(name)) {
        if (by_short_name_.contains(piece)) found.insert(by_short_name_.at(piece));
      }
      for (const std::string& piece : found.empty() ? pieces_of(name) : Strings{}) {
        const bool is_alike = stems_.contains(without_number(piece));
        const bool stands_alone = stems_.empty() && piece == name.substr(0, name.find('.')) &&
                                  (rest == path || rest == path.parent_path());
        if ((is_alike || stands_alone) && !host_in_name(piece).empty()) return piece;
      }
      if (!found.empty()) return found.size() == 1 ? *found.begin() : "";
    }
    return "";
  }

 private:
  /// Each run of whole words, the shortest first.
  static Strings pieces_of(const std::string& name) {
    std::vector<std::size_t> starts{0};
    Strings pieces;
    for (std::size_t end = 0; end <= name.size(); ++end) {
      if (end < name.size() && !contains("-_. ", name.substr(end, 1))) continue;
      for (const std::size_t start : starts) pieces.push_back(name.substr(start, end - start));
      if (end < name.size() && contains(". ", name.substr(end, 1))) starts.clear();
      starts.push_back(end + 1);
    }
    std::ranges::stable_sort(pieces, {}, &std::string::size);
    return pieces;
  }

  std::map<std::string, std::string> by_short_name_;
  HostSet stems_;
};

/// "GPU 3", by its host, or else its file, and then by its address as `gpu_part` gives it.
using GpuNumbers = std::map<std::pair<std::string, std::string>, std::string>;

const std::string& host_or_file(const Run& run) { return run.hosts.empty() ? run.file : run.hosts[0]; }

/// From the inventories, nvidia-smi and NCCL's logs.
GpuNumbers gpu_numbers_in(const Inputs& inputs) {
  GpuNumbers numbers;
  for (const auto& [name, host] : latest_inventory(inputs.runs)) {
    for (std::size_t index = 0; index < host->gpus.size(); ++index)
      numbers[{name, gpu_part(host->gpus[index].pci_bus_id)}] = fmt::format("GPU {}", index);
  }
  for (const Run& run : inputs.runs) {
    for (const auto& [address, gpu] : run.gpu_numbers) numbers[{host_or_file(run), gpu_part(address)}] = gpu;
    for (const auto& [rank, place] : run.progress->places) {
      if (place.gpu >= 0)
        numbers.try_emplace({place.host, gpu_part(place.address)}, fmt::format("GPU {}", place.gpu));
    }
  }
  return numbers;
}

/// Gives each group its host, and each GPU its number.
void place_groups(Run& run, const GpuNumbers& numbers) {
  const std::string port = "mlx5_" + std::string(after(Path(run.file).filename().string(), "mlx5_", ".-_ "));
  for (Measurement& measurement : run.measurements) {
    for (Group& read : std::exchange(measurement.groups, {})) {
      if (const auto gpu = numbers.find({host_or_file(run), join(read.endpoints)}); gpu != numbers.end()) {
        read.endpoints = {gpu->second};
        read.gpus = {static_cast<int>(leading_number(after(gpu->second, " ")))};
      }
      if (read.endpoints.empty() && run.own_name == "mlxlink" && !port.ends_with('_'))
        read.endpoints = {port};
      if (run.hosts.empty()) measurement.groups.push_back(read);
      for (const std::string& host : run.hosts) measurement.groups.emplace_back(read).hosts = {host};
    }
  }
}

/// One measurement for each case of each tool, in the first run that has it, however many files there are.
void join_cases(const std::vector<Run*>& runs) {
  std::map<std::tuple<std::string, std::string, int, std::map<std::string, Load>>, Run*> firsts;
  for (Run* run : runs) {
    run->hosts.clear();
    Run& first =
        *firsts.try_emplace({run->own_name, run->gpu_name, run->attempt, run->loads}, run).first->second;
    for (Measurement& measurement :
         &first == run ? std::vector<Measurement>{} : std::exchange(run->measurements, {})) {
      const auto same = std::ranges::find(first.measurements, measurement.key(), &Measurement::key);
      if (same == first.measurements.end()) {
        first.measurements.push_back(std::move(measurement));
      } else {
        std::ranges::move(measurement.groups, std::back_inserter(same->groups));
      }
    }
  }
}

/// A port is at fault if it is down or slow, and at least half of the hosts that have it have it faster.
void compare_ports(Measurement& rates) {
  std::map<std::string, std::vector<double>> by_port;
  for (const Group& group : rates.groups) by_port[group.endpoints[0]].push_back(group.points[0].value);
  for (auto& [port, values] : by_port) std::ranges::sort(values);
  for (Group& group : rates.groups) {
    const std::vector<double>& values = by_port[group.endpoints[0]];
    const double usual = values[values.size() / 2];
    // What is under 100G is a port for management, which hosts may differ in.
    if (group.points[0].value >= usual || usual < 100) continue;
    group.worsen(Health::failed,
                 group.points[0].value == 0
                     ? tr("{}, and on the other hosts it is up", group.note)
                     : tr("the port runs at {:g}G, and its peers at {:g}G", group.points[0].value, usual));
  }
}

/// A host's count of rails says nothing more, once one of its ports is known to be at fault.
void drop_explained_counts(Run& run) {
  std::set<Strings> explained;
  for (const Measurement& measurement : run.measurements) {
    for (const Group& group : measurement.groups)
      if (group.health == Health::failed) explained.insert(group.hosts);
  }
  for (Measurement& measurement : run.measurements) {
    if (measurement.test.is(Role::rail_count))
      std::erase_if(measurement.groups, [&](const Group& group) { return explained.contains(group.hosts); });
  }
}

/// A job sees only the GPUs that it was given, and it asks for one, two or four. Any other count is the
/// host's.
void compare_gpu_counts(Measurement& counts) {
  std::vector<double> values;
  for (const Group& group : counts.groups) values.push_back(group.points[0].value);
  std::ranges::sort(values);
  std::erase_if(counts.groups, [](const Group& group) {
    return has(std::array{1.0, 2.0, 4.0}, group.points[0].value);
  });
  for (Group& group : counts.groups) {
    if (const double usual = values[values.size() / 2]; group.points[0].value < usual) {
      group.worsen(Health::failed,
                   tr("it shows {:g} GPUs, and the other hosts {:g}", group.points[0].value, usual));
    }
  }
}

void compare_readings(Run& run) {
  for (Measurement& measurement : run.measurements) {
    if (measurement.test.is(Role::rail_rate)) compare_ports(measurement);
    if (measurement.test.is(Role::gpu_count)) compare_gpu_counts(measurement);
  }
  drop_explained_counts(run);
}

/// With no profile's limits.
bool is_amiss(const Test& test, const Group& group) {
  const double value = group.points[0].value;
  const double bound = std::isnan(group.bound->value) ? test->most : group.bound->value;
  return group.health != Health::sound || !group.doubt.empty() ||
         (test->sense == BetterDirection::none && value > 0) ||
         (test.less_is_better() ? value > bound : value < bound);
}

/// Good readings alone do not make a host a part of the test.
void drop_untested_hosts(const std::vector<Run*>& runs, HostSet in_the_test) {
  for (const Run* run : runs) {
    for (const Measurement& measurement : run->measurements) {
      for (const Group& group : measurement.groups)
        if (is_amiss(measurement.test, group)) in_the_test.insert(group.hosts.begin(), group.hosts.end());
    }
  }
  for (Run* run : runs) {
    HostSet dropped;
    for (Measurement& measurement : run->measurements) {
      std::erase_if(measurement.groups, [&](const Group& group) {
        if (group.hosts.empty() || in_the_test.contains(group.hosts[0])) return false;
        dropped.insert(group.hosts[0]);
        return true;
      });
    }
    if (!dropped.empty()) {
      run->notes.push_back(tr("it shows no fault on {}, for which there is no test result",
                              short_host_list({dropped.begin(), dropped.end()})));
    }
  }
}

}  // namespace

void settle_readings(Inputs& inputs) {
  std::vector<Run*> runs;
  HostSet tested;
  HostSet known;
  for (Run& run : inputs.runs)
    if (run.tool == Tool::readings) runs.push_back(&run);
  if (runs.empty()) return;
  bool has_tests = false;
  for (const Run& run : inputs.runs) {
    for (const std::string& host : hosts_named_by(run))
      (run.tool == Tool::readings ? known : tested).insert(host);
    for (const auto& [rank, place] : run.progress->places) known.insert(place.host);
    has_tests = has_tests || (run.tool != Tool::readings && run.tool != Tool::topology);
  }
  known.insert(tested.begin(), tested.end());
  const PathHosts paths(known);
  for (Run* run : runs) {
    if (const std::string host = run->hosts.empty() ? paths.find(run->file) : ""; !host.empty())
      run->hosts = {host};
  }
  const GpuNumbers numbers = gpu_numbers_in(inputs);
  for (Run* run : runs) place_groups(*run, numbers);
  join_cases(runs);
  for (Run* run : runs) compare_readings(*run);
  if (has_tests) drop_untested_hosts(runs, tested);
  for (Run* run : runs) {
    std::erase_if(run->measurements,
                  [](const Measurement& measurement) { return measurement.groups.empty(); });
    for (const std::string& host : hosts_named_by(*run)) inputs.measured.insert(host);
  }
}

}  // namespace shakedown
