#include "analysis/judge/fabric.h"

namespace shakedown {
namespace {

double capacity(const NodeLinks& links) { return links.rails * links.rail_gb_s; }

NodeLinks links_by(const Hardware& hardware) {
  NodeLinks links;
  if (hardware.nvlink_gb_s > 0) links.nvlink_gb_s = hardware.nvlink_gb_s;
  if (hardware.pcie_gb_s > 0) links.pcie_gb_s = hardware.pcie_gb_s;
  links.nvlink_reduces = hardware.nvlink_reduces;
  links.nvlink = hardware.nvlink;
  // Among four, each GPU has the fewest links to any one other.
  if (hardware.nvlink == NvlinkKind::direct) links.gpus = 4;
  if (hardware.gpus_per_node > 0) links.gpus = hardware.gpus_per_node;
  if (hardware.ring_share > 0) links.ring_share = hardware.ring_share;
  if (hardware.nvls_share > 0) links.nvls_share = hardware.nvls_share;
  return links;
}

}  // namespace

std::optional<bool> is_on_path(const Topology& topology, const Group& group, Limit::Path path) {
  if (path == Limit::Path::any) return true;
  if (group.hosts.size() == 1) return false;
  const auto has_no_leaf = [&](const std::string& host) { return topology.rack_of(host) == nowhere; };
  if (group.hosts.empty() || std::ranges::any_of(group.hosts, has_no_leaf)) return std::nullopt;
  return topology.spans_racks(group.hosts) == (path == Limit::Path::spine);
}

NodeLinks with_rails(NodeLinks links, const Rails& rails) {
  links.rails = rails.count;
  links.rail_gb_s = rails.gbit_s / 8;
  return links;
}

NodeLinks as_used(NodeLinks links, const Conditions& conditions, const Measurement& measurement) {
  links.ring = !conditions.ring.empty();
  links.nvls_off = !conditions.nvls_off.empty() && links.nvlink_reduces;
  if (conditions.bridged) links.nvlink = NvlinkKind::switched;
  links.sharp_used = conditions.sharp;
  links.sharers =
      measurement.sharers > 1 ? std::max(measurement.sharers, conditions.rail_sharers * links.rails) : 1;
  links.domain_nodes = std::max(conditions.domain_nodes, 1);
  return links;
}

bool fewer_by_design(std::ptrdiff_t rails, std::ptrdiff_t expected, const Host& host) {
  const std::ptrdiff_t down =
      std::ranges::count_if(host.ports, [](const Port& port) { return !port.active() || port.excluded; });
  return rails > 0 && expected % rails == 0 && rails + down < expected;
}

Fabric::Fabric(const Run& run, const std::optional<Profile>& profile, const JudgeOptions& options)
    : stated_(options.rails),
      automatic_(profile && profile->automatic),
      stated_domain_(options.domain_nodes),
      topology_(options.topology),
      unstated_ratio_(options.unstated_ratio) {
  if (!run.real_hardware()) return;
  if (profile) {
    gpu_links_ = links_by(profile->hardware);
    usual_domain_ = profile->hardware.domain_nodes;
    assumed_ = profile->hardware.rails;
  }
  if (run.cluster)
    for (const Host& host : run.cluster->hosts) add_host(host);
  // A target is not beyond the hardware because one host has lost a rail.
  for (auto& [name, own] : hosts_) {
    const auto is_a_lost_rail = [&](const Port& port) {
      const Port* same = best_->host->port(port.name());
      return !port.active() && same != nullptr && same->active();
    };
    own.links.other_ports_gb_s +=
        static_cast<double>(std::ranges::count_if(own.host->ports, is_a_lost_rail)) * own.links.rail_gb_s;
  }
  if (stated_) gpu_links_ = with_rails(gpu_links_, *stated_);
  if (automatic_ && best_ != nullptr && assumed_.count > 0 && best_->links.rails % assumed_.count == 0 &&
      best_->links.rail_gb_s * 8 < assumed_.gbit_s &&
      capacity(best_->links) >= capacity(with_rails({}, assumed_))) {
    assumed_ = {best_->links.rails, best_->links.rail_gb_s * 8};
  }
  source_ = stated_              ? Source::flag
            : best_ != nullptr   ? Source::inventory
            : assumed_.count < 1 ? Source::none
            : automatic_         ? Source::guess
                                 : Source::profile;
}

void Fabric::find_domain(Conditions& conditions, const Shape& shape, const Group& group) const {
  int& nodes = conditions.domain_nodes;
  if (shape.nodes < 2 || conditions.mnnvl_off) {
    nodes = 1;
  } else if (stated_domain_) {
    nodes = *stated_domain_;
  } else if (!cliques_.empty()) {
    std::map<std::string, int> members;
    for (const std::string& host : group.hosts) ++members[cliques_.contains(host) ? cliques_.at(host) : host];
    nodes = shape.nodes;
    for (const auto& [clique, count] : members) nodes = std::min(nodes, count);
  } else if (nodes == 0) {
    const bool mixed = group.transport->domain_links > 0;
    nodes = mixed ? std::min(shape.nodes / 2, usual_domain_ > 0 ? usual_domain_ : shape.nodes)
                  : std::max(usual_domain_, 1);
    conditions.domain_guessed = nodes > 1;
  }
  nodes = std::min(nodes, std::max(shape.nodes, 1));
  conditions.one_domain = shape.nodes > 1 && nodes == shape.nodes;
}

void Fabric::add_host(const Host& host) {
  if (const std::string clique = host.clique(); !clique.empty()) cliques_[host.name] = clique;
  const std::vector<Port> rails = usable_rails(host.ports);
  if (rails.empty()) return;
  emulated_ = rails[0].pci_bus_id.empty() && rails[0].firmware.empty();
  NodeLinks links = with_rails(gpu_links_, {static_cast<int>(rails.size()), rails[0].rate_gbit_s});
  for (const Port& port : host.ports) {
    if (port.active()) links.other_ports_gb_s += port.rate_gbit_s / 8;
  }
  links.other_ports_gb_s -= capacity(links);
  // Only the profile knows of a GPU that a host has lost, or that the job was not given.
  if (gpu_links_.over_pcie() && !host.gpus.empty()) links.gpus = static_cast<int>(host.gpus.size());
  const auto plugin = host.facts.find("net_plugin");
  // Domains of unequal size can gain as much as SHARP does.
  links.sharp_possible =
      plugin == host.facts.end() || plugin->second != "none" || cliques_.contains(host.name);
  const HostLinks& added = hosts_[host.name] = {&host, links};
  if (best_ == nullptr || capacity(links) > capacity(best_->links)) best_ = &added;
}

double Fabric::share_crossing(const Measurement& measurement, const Group& group) const {
  if (topology_ == nullptr || group.hosts.empty()) return unknown;
  double steps = 0;
  int previous = topology_->rack_of(group.hosts->back());
  for (const std::string& host : group.hosts) {
    const int rack = topology_->rack_of(host);
    if (rack == nowhere) return unknown;
    steps += std::exchange(previous, rack) != rack ? 1 : 0;
  }
  // A ring leaves each leaf once, however many of its hosts it has.
  const CollectiveTraits& traits = measurement.test.collective();
  const bool all_to_all = traits.ring_passes == 0 && traits.flows == CollectiveTraits::Flows::every_gpu;
  return all_to_all && steps > 0 ? 1 : steps / static_cast<double>(group.hosts.size());
}

int Fabric::rails_required() const {
  if (stated_) return stated_->count;
  const bool by_design =
      automatic_ && best_ != nullptr && fewer_by_design(best_->links.rails, assumed_.count, *best_->host);
  return by_design ? best_->links.rails : assumed_.count;
}

NodeLinks Fabric::with_gpus(const HostLinks& host, const Group& group) {
  NodeLinks links = host.links;
  const auto exists = [&](int gpu) { return static_cast<std::size_t>(gpu) < host.host->gpus.size(); };
  if (group.hosts.size() == 1 || !std::ranges::all_of(group.gpus, exists)) return links;
  if (const int near = distinct_rails(host.host->gpus, group.gpus); near > 0) links.near_rails = near;
  return links;
}

NodeLinks Fabric::links_of(const Group& group) const {
  const HostLinks* weakest = nullptr;
  for (const std::string& name : group.hosts) {
    const auto host = hosts_.find(name);
    if (host == hosts_.end()) return gpu_links_;
    if (weakest == nullptr || capacity(host->second.links) < capacity(weakest->links)) {
      weakest = &host->second;
    }
  }
  return weakest == nullptr ? gpu_links_ : with_gpus(*weakest, group);
}

NodeLinks Fabric::links_for_limits(const Group& group) const {
  if (best_ != nullptr && (!stated_ || capacity(gpu_links_) == capacity(best_->links)))
    return with_gpus(*best_, group);
  return rails_assumed() ? with_rails(gpu_links_, assumed_) : gpu_links_;
}

}  // namespace shakedown
