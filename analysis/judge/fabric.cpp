#include "analysis/judge/fabric.h"

namespace shakedown {
namespace {

double capacity(const NodeLinks& links) { return links.rails * links.rail_gb_s; }

}  // namespace

NodeLinks with_rails(NodeLinks links, const Rails& rails) {
  links.rails = rails.count;
  links.rail_gb_s = rails.gbit_s / 8;
  return links;
}

NodeLinks as_used(NodeLinks links, const Conditions& conditions, const Measurement& measurement) {
  links.ring = !conditions.ring.empty();
  links.nvls_off = !conditions.nvls_off.empty() && links.nvlink_reduces;
  links.sharp_used = conditions.sharp;
  links.sharers = measurement.sharers;
  if (conditions.one_domain) links.rails = 0;
  return links;
}

bool fewer_by_design(std::ptrdiff_t rails, std::ptrdiff_t expected, const Host& host) {
  const std::ptrdiff_t down =
      std::ranges::count_if(host.ports, [](const Port& port) { return !port.active(); });
  return rails > 0 && expected % rails == 0 && rails + down < expected;
}

Fabric::Fabric(const Run& run, const std::optional<Profile>& profile, const std::optional<Rails>& stated)
    : stated_(stated), automatic_(profile && profile->automatic) {
  if (!run.real_hardware()) return;
  if (profile) {
    const Hardware& hardware = profile->hardware;
    if (hardware.nvlink_gb_s > 0) gpu_links_.nvlink_gb_s = hardware.nvlink_gb_s;
    if (hardware.pcie_gb_s > 0) gpu_links_.pcie_gb_s = hardware.pcie_gb_s;
    gpu_links_.nvlink_reduces = hardware.nvlink_reduces;
    assumed_ = hardware.rails;
  }
  if (run.cluster)
    for (const Host& host : run.cluster->hosts) add_host(host);
  if (stated) gpu_links_ = with_rails(gpu_links_, *stated);
  source_ = stated               ? Source::flag
            : best_ != nullptr   ? Source::inventory
            : assumed_.count < 1 ? Source::nowhere
            : automatic_         ? Source::guess
                                 : Source::profile;
}

void Fabric::add_host(const Host& host) {
  const std::vector<Port> rails = usable_rails(host.ports);
  if (rails.empty()) return;
  emulated_ = rails[0].pci_bus_id.empty() && rails[0].firmware.empty();
  NodeLinks links = with_rails(gpu_links_, {static_cast<int>(rails.size()), rails[0].rate_gbit_s});
  for (const Port& port : host.ports) {
    if (port.active() && port.rate_gbit_s < rails[0].rate_gbit_s)
      links.other_ports_gb_s += port.rate_gbit_s / 8;
  }
  const auto plugin = host.facts.find("net_plugin");
  links.sharp_possible = plugin == host.facts.end() || plugin->second != "none";
  const HostLinks& added = hosts_[host.name] = {&host, links};
  if (best_ == nullptr || capacity(links) > capacity(best_->links)) best_ = &added;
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
  if (!std::ranges::all_of(group.gpus, exists)) return links;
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
