#include "analysis/import/nccl_tests/placement.h"

#include "analysis/import/host_names.h"

namespace shakedown {
namespace {

using Devices = std::vector<PrintedRun::Device>;

/// Releases before 2023 do not print the groups, so they are worked out as nccl-tests does.
void assign_groups(Devices& devices, const Environment& settings) {
  const auto setting = [&](const char* name) {
    return settings.contains(name) ? lower(settings.at(name)) : "";
  };
  const std::string mask = setting("NCCL_TESTS_SPLIT_MASK");
  const std::string rule = mask.empty() ? setting("NCCL_TESTS_SPLIT") : "and " + mask;
  const std::size_t first_digit = rule.find_first_of("0123456789");
  if (first_digit == std::string::npos ||
      std::ranges::any_of(devices, [](const auto& device) { return device.group != 0; }))
    return;
  const bool binary = rule.substr(first_digit, 2) == "0b";
  const int base = binary ? 2 : mask.empty() ? 0 : 16;
  const std::size_t number = std::strtoul(&rule[first_digit + (binary ? 2 : 0)], nullptr, base);
  const std::string_view operation = trim(std::string_view(rule).substr(0, first_digit));
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    std::size_t group = 0;
    if (operation == "and" || operation == "&") group = rank & number;
    if (operation == "or" || operation == "|") group = rank | number;
    if ((operation == "mod" || operation == "%") && number > 0) group = rank % number;
    if ((operation == "div" || operation == "/") && number > 0) group = rank / number;
    devices[rank].group = static_cast<int>(group % 1'000'000);
  }
}

std::string numbered(const std::string& host, int number) { return fmt::format("{}#{}", host, number); }

/// NCCL refuses two ranks on one GPU unless it is tricked. So where a name has several GPUs and lists them
/// again, it is that of several hosts. One GPU listed again and again is taken for the trick.
void tell_hosts_apart(Devices& devices, const Environment& settings, Placement& placement) {
  std::map<std::string, std::map<std::string, int>> uses;
  std::vector<int> turns;
  for (const PrintedRun::Device& device : devices)
    turns.push_back(++uses[device.host][device.index + " " + device.bus]);
  const bool tricked = settings.contains("NCCL_HOSTID") || settings.contains("NCCL_MULTI_RANK_GPU_ENABLE");
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    PrintedRun::Device& device = devices[rank];
    const std::map<std::string, int>& gpus = uses[device.host];
    const bool repeated = gpus.begin()->second > 1;
    const bool shared = repeated && gpus.size() > 1 && !tricked;
    // Old releases print only the bus number, which is 0 for every GPU of some virtual machines.
    if (turns[rank] > 1 && !shared && contains(device.bus, ":")) placement.shares_gpus = true;
    if (!shared && !is_placeholder(device.host)) continue;
    if (shared) device.host = numbered(device.host, turns[rank]);
    placement.vague_hosts.insert(device.host);
  }
  if (!placement.vague_hosts.empty()) {
    placement.notes.emplace_back(
        tr("its hosts share a name or were redacted, so they are not matched with other files' hosts"));
  }
}

}  // namespace

Placement placement_of(const PrintedRun& printed) {
  Placement placement;
  Devices devices = printed.devices;
  if (!printed.devices_elided) assign_groups(devices, printed.environment);
  tell_hosts_apart(devices, printed.environment, placement);
  std::map<std::string, int> counts;
  std::map<std::string, Strings> addresses;
  std::set<int> groups_on_first_host;
  std::set<std::string> others;
  for (const PrintedRun::Device& device : devices) {
    if (device.host == devices[0].host) groups_on_first_host.insert(device.group);
    if (device.group != devices[0].group) {
      placement.split = true;
      others.insert(device.host);
      continue;
    }
    if (counts[device.host]++ == 0) placement.hosts.push_back(device.host);
    placement.endpoints.push_back(stored_text("the GPU at {}", device.bus.substr(0, 40)));
    addresses[device.host].push_back(device.bus.substr(0, 40));
    ++placement.ranks;
  }
  for (const std::string& host : placement.hosts)
    if (!printed.devices_elided) placement.gpu_addresses.push_back(join(addresses[host], " "));
  std::ranges::copy_if(others, std::back_inserter(placement.other_hosts),
                       [&](const std::string& host) { return !counts.contains(host); });
  placement.sharers = std::max(1, static_cast<int>(groups_on_first_host.size()));
  const auto nodes = static_cast<int>(counts.size());
  const bool even =
      std::ranges::all_of(counts, [&](const auto& host) { return host.second * nodes == placement.ranks; });
  if (placement.ranks != nodes || printed.devices_elided) placement.endpoints.clear();
  if (printed.devices_elided) {
    placement.ranks = 0;
    placement.notes.emplace_back(tr("the device list has gaps"));
  } else if (nodes > 0 && even) {
    placement.shape = {nodes, placement.ranks / nodes};
  } else {
    placement.notes.emplace_back(nodes == 0 ? tr("the log lists no devices")
                                            : tr("the hosts have unequal numbers of GPUs"));
  }
  return placement;
}

Placement placement_as_stated(Placement listed, const Shape& shape) {
  if (listed.hosts.size() == 1 && shape.nodes > 1 && listed.ranks == shape.ranks()) {
    const std::string name = std::exchange(listed.hosts, {})[0];
    for (int node = 1; node <= shape.nodes; ++node)
      listed.vague_hosts.insert(listed.hosts.emplace_back(numbered(name, node)));
  }
  listed.endpoints.clear();
  listed.gpu_addresses.clear();
  listed.shape = shape;
  listed.ranks = shape.ranks();
  listed.shares_gpus = false;
  listed.notes = {tr("the shape is taken from --shape")};
  return listed;
}

}  // namespace shakedown
