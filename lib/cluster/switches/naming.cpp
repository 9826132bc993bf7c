#include "lib/cluster/switches/naming.h"

#include <cstdlib>

namespace shakedown {
namespace {

std::string without_domain(const std::string& name) { return lower(name.substr(0, name.find('.'))); }

}  // namespace

std::string switch_name_in(std::string_view description) {
  if (!description.starts_with("MF0;")) return std::string(description);
  description.remove_prefix(4);
  const std::size_t colon = std::min(description.find(':'), description.size());
  // The chips of a director differ only in their slot: "name:MCS8500/L05/U1".
  const std::size_t slot = description.find('/', colon);
  const bool in_a_chassis = slot != std::string_view::npos && description.substr(slot) != "/U1";
  return fmt::format("{}{}", description.substr(0, colon), in_a_chassis ? description.substr(slot) : "");
}

bool describes_a_switch(std::string_view description) {
  return description.starts_with("MF0;") || description.starts_with("Quantum") ||
         description.starts_with("Switch");
}

bool describes_an_aggregation_node(std::string_view description) {
  return contains(description, "Aggregation Node");
}

bool is_default_host_name(std::string_view name) {
  return has(Strings{"localhost", "ubuntu", "debian", "(none)"}, without_domain(std::string(name)));
}

HostNamer::HostNamer(const Strings& measured, const std::vector<const Host*>& inventory,
                     const TopologyDump& dump) {
  for (const std::string& name : measured) {
    if (const auto [known, added] = spellings_.emplace(without_domain(name), name); known->second != name)
      known->second.clear();
  }
  for (const std::string& name : measured) spellings_[lower(name)] = name;
  for (const Host* host : inventory) {
    for (const Port& port : host->ports) {
      const auto [known, added] =
          owners_.try_emplace(std::strtoull(port.guid.c_str(), nullptr, 16), host->name, port.name());
      if (known->second.first != host->name) known->second = {};
    }
  }
  owners_.erase(0);
  for (const SeenCable& cable : dump.cables) {
    for (const DumpedPort* plug : {&cable.near, &cable.far}) {
      if (const auto owner = owners_.find(plug->guid); owner != owners_.end())
        joined_.insert(owner->second.first);
    }
  }
}

std::string HostNamer::host(const std::string& name) const {
  for (const std::string& key : {lower(name), without_domain(name)}) {
    const auto found = spellings_.find(key);
    if (found == spellings_.end() || found->second.empty()) continue;
    // Two domains are two hosts.
    if (key == lower(name) || !contains(found->second, ".")) return found->second;
  }
  return name;
}

CableEnd HostNamer::adapter(const DumpedPort& plug) const {
  CableEnd end{.port = plug.port, .guid = plug.guid, .lid = plug.lid};
  if (const auto owner = owners_.find(plug.guid); owner != owners_.end() && !owner->second.first.empty()) {
    std::tie(end.host, end.adapter) = owner->second;
    return end;
  }
  // Until the host writes its name there, the description is the firmware's: "MT4129 ConnectX7 Mellanox
  // Technologies".
  const Strings words = split(plug.description, " \t");
  if (words.empty() || contains_any(plug.description, {"ConnectX", "Mellanox", "BlueField"})) return end;
  if (joined_.contains(host(words[0]))) return end;
  end.host = host(words[0]);
  if (words.size() > 1) end.adapter = words[1];
  // Mellanox's driver package counts from HCA-1 where the kernel counts from mlx5_0.
  if (const auto count = end.adapter.starts_with("HCA-") ? to_unsigned(end.adapter.substr(4)) : std::nullopt;
      count > 0U)
    end.adapter = fmt::format("mlx5_{}", count.value_or(1) - 1);
  if (!end.adapter.empty() && !plug.port.empty() && plug.port != "1") end.adapter += ":" + plug.port;
  return end;
}

}  // namespace shakedown
