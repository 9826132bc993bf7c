#include "analysis/judge/fabric.h"

#include "analysis/judge/profile_choice.h"
#include "lib/inventory/gpu_choice.h"
#include "lib/inventory/ports.h"

namespace shakedown {
namespace {

double capacity(const NodeLinks& links) { return links.rails * links.rail_gb_s; }

NodeLinks with_rails(NodeLinks links, const Rails& rails) {
  links.rails = rails.count;
  links.rail_gb_s = rails.gbit_s / 8;
  return links;
}

}  // namespace

Fabric::Fabric(const Run& run, const std::optional<Profile>& profile, const std::optional<Rails>& stated)
    : stated_(stated) {
  if (!run.real_hardware()) return;
  if (profile) {
    const Hardware& hardware = profile->hardware;
    if (hardware.nvlink_gb_s > 0) gpu_links_.nvlink_gb_s = hardware.nvlink_gb_s;
    if (hardware.pcie_gb_s > 0) gpu_links_.pcie_gb_s = hardware.pcie_gb_s;
    gpu_links_.nvlink_reduces = hardware.nvlink_reduces;
    assumed_ = hardware.rails;
  }
  static const std::vector<Host> no_hosts;
  for (const Host& host : run.cluster ? run.cluster->hosts : no_hosts) {
    const std::vector<Port> rails = usable_rails(host.ports);
    if (rails.empty()) continue;
    NodeLinks links = with_rails(gpu_links_, {static_cast<int>(rails.size()), rails[0].rate_gbit_s});
    for (const Port& port : host.ports) {
      if (port.active() && port.rate_gbit_s < rails[0].rate_gbit_s) {
        links.other_ports_gb_s += port.rate_gbit_s / 8;
      }
    }
    const auto plugin = host.facts.find("net_plugin");
    links.sharp_possible = plugin == host.facts.end() || plugin->second != "none";
    const HostLinks& added = hosts_[host.name] = {&host, links};
    if (best_ == nullptr || capacity(links) > capacity(best_->links)) best_ = &added;
  }
  if (stated) gpu_links_ = with_rails(gpu_links_, *stated);
}

NodeLinks Fabric::with_gpus(const HostLinks& host, const Group& group) {
  NodeLinks links = host.links;
  const auto exists = [&](int gpu) { return static_cast<std::size_t>(gpu) < host.host->gpus.size(); };
  if (!std::all_of(group.gpus.begin(), group.gpus.end(), exists)) return links;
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
  if (best_ != nullptr) return with_gpus(*best_, group);
  return rails_assumed() ? with_rails(gpu_links_, assumed_) : gpu_links_;
}

}  // namespace shakedown
