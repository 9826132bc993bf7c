#include "analysis/diagnose/blame/fault_list.h"

namespace shakedown {
namespace {

using Kind = Location::Kind;

bool can_explain(const OpenFault& part, const OpenFault& whole) {
  const auto has_counted_errors = [](const Evidence& evidence) {
    const Test& test = evidence.measurement().test;
    return test == "dram_uncorrected" || test == "pcie_fatal_errors_rise";
  };
  const auto uses_it = [&](const Evidence& evidence) {
    const Measurement& measurement = evidence.measurement();
    // The kernel logs as a machine check what it counts for a part. The host's other readings are its own.
    if (measurement.item == "host" || part.where.kind == Kind::component)
      return measurement.test == "machine_checks" && std::ranges::any_of(part.evidence, has_counted_errors);
    if (measurement.test.is(Scope::rdma)) return part.where.kind == Kind::port;
    return part.where.kind == Kind::gpu || measurement.shape.nodes > 1;
  };
  const bool is_sure =
      part.confidence > Confidence::low && std::max(part.by_facts, part.by_inference) >= Action::reboot;
  return is_sure && whole.by_facts != Action::configure && !whole.evidence.empty() &&
         std::ranges::all_of(whole.evidence, uses_it);
}

}  // namespace

void OpenFault::take_over(OpenFault& other) {
  evidence.insert(evidence.end(), other.evidence.begin(), other.evidence.end());
  findings.insert(findings.end(), other.findings.begin(), other.findings.end());
  holds.insert(holds.end(), other.holds.begin(), other.holds.end());
  call_for(other.by_facts, true);
  call_for(other.by_inference, false);
  confidence = std::max(confidence, other.confidence);
  other = {{.where = other.where}};
}

OpenFault& FaultList::at(const Location& where) {
  OpenFault*& fault = by_location_[where];
  if (fault == nullptr) return *(fault = &all.emplace_back(OpenFault{{.where = where}}));
  if (!std::ranges::all_of(where.hosts, [&](const std::string& host) { return fault->where.has_host(host); }))
    fault->where.add_hosts(where.hosts);
  return *fault;
}

OpenFault* FaultList::find(const Location& where) const {
  const auto found = by_location_.find(where);
  return found == by_location_.end() ? nullptr : found->second;
}

OpenFault& FaultList::add_evidence(const Location& where, const Evidence& evidence) {
  OpenFault& fault = at(where);
  fault.evidence.push_back(evidence);
  owners_.emplace(&evidence.group(), &fault);
  return fault;
}

OpenFault* FaultList::owner_of(const Group& group) const {
  const auto found = owners_.find(&group);
  return found == owners_.end() ? nullptr : found->second;
}

Location part_measured(const GroupRef& ref, const End& end, const HostIndex& hosts) {
  const std::string& host = hosts.name_of(end.host);
  const Group& group = ref.group();
  if (!ref.measurement().test.is(Scope::node) || group.endpoints.size() != 1) {
    const auto printed = std::ranges::find_if(
        group.errors, [&](const ErrorSighting& seen) { return seen.host == host && !seen.device.empty(); });
    return Location::of_port(host,
                             end.port.empty() && printed != group.errors.end() ? printed->device : end.port);
  }
  // An endpoint is a port's name, "GPU 3", "GPU 3 beside mlx5_3", a component, or else no one part.
  const Strings words = split(group.endpoints[0], " ,");
  if (words.size() == 1) return Location::of_port(host, words[0]);
  if (words.size() > 1 && (words[0] == "DIMM" || words[0] == "NVMe"))
    return {Kind::component, {host}, group.endpoints[0]};
  const bool is_one_gpu =
      words.size() > 1 && words[0] == "GPU" && (words.size() == 2 || words[2] == "beside");
  return is_one_gpu ? Location::of_gpu(host, "GPU " + words[1]) : Location::of_host(host);
}

void merge_within_hosts(FaultList& faults) {
  constexpr std::ptrdiff_t many_parts = 3;
  std::map<std::string, std::vector<OpenFault*>> parts_by_host;
  for (OpenFault& fault : faults.all)
    if (fault.where.kind < Kind::host) parts_by_host[fault.where.hosts[0]].push_back(&fault);

  for (auto& [host, parts] : parts_by_host) {
    std::ranges::sort(parts, [](const OpenFault* a, const OpenFault* b) { return a->where < b->where; });
    OpenFault& whole = faults.at(Location::of_host(host));
    bool has_many = false;
    for (const Kind kind : {Kind::gpu, Kind::port, Kind::component}) {
      const auto is_broken = [&](const OpenFault* part) {
        return part->where.kind == kind && !part->holds.empty();
      };
      if (std::ranges::count_if(parts, is_broken) < many_parts) continue;
      has_many = true;
      for (OpenFault* part : parts)
        if (part->where.kind == kind) whole.take_over(*part);
    }
    std::erase_if(parts, [&](const OpenFault* part) { return has_many || !can_explain(*part, whole); });
    // A part that only a search points at must be the only one.
    const auto broken =
        std::ranges::find_if(parts, [](const OpenFault* part) { return !part->holds.empty(); });
    if (broken != parts.end() || parts.size() == 1)
      (broken != parts.end() ? *broken : parts[0])->take_over(whole);
  }
}

}  // namespace shakedown
